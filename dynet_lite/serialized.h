#pragma once

// The only header of the library that includes Boost. Include the one of <boost/serialization/>
// for each standard container that your state holds.

#include <istream>
#include <ostream>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>

#include "dynet_lite/train/checkpoint.h"

namespace dynet {

/// Makes an item for a Checkpoint of anything that Boost.Serialization can write.
template <class State>
class Serialized {
 public:
  /// Refers to `state`, which must outlive it.
  explicit Serialized(State& state) : state_(&state) {}

  /// Writes the state as one of Boost's binary archives.
  void save(std::ostream& out) const {
    boost::archive::binary_oarchive archive(out);
    archive << std::as_const(*state_);
  }
  /// Reads what `save` wrote.
  void populate(std::istream& in) const {
    boost::archive::binary_iarchive archive(in);
    archive >> *state_;
  }

 private:
  State* state_;
};

/// An item for Checkpoint::add that saves and loads `state` through Boost.Serialization. The state
/// must outlive the checkpoint.
template <class State>
Serialized<State> serialized(State& state) {
  return Serialized<State>(state);
}

}  // namespace dynet
