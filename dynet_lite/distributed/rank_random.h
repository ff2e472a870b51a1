#pragma once

#include <cstdint>

#include "dynet_lite/devices/noise/random_state.h"

namespace dynet::detail {

/// A rank's two random states: the one that all ranks share, and its own. The common one is current
/// at first, so that every rank draws what a lone process would.
class RankRandom {
 public:
  explicit RankRandom(unsigned rank) : rank_(rank) {}

  /// Makes the rank's own state current. CommonRandomScope then reaches the common one.
  void draw_apart();
  bool apart() const { return apart_; }

  RandomState own() const { return apart_ ? RandomState::current() : spare_; }
  /// `next_thread` is the number of the next thread that draws.
  void set_own(const RandomState& state, uint64_t next_thread);
  /// Starts the rank's own state afresh from a number that all ranks share.
  void seed_own(uint64_t common_seed);

 private:
  unsigned rank_;
  bool apart_ = false;
  /// The one that is not current.
  RandomState spare_;
  uint64_t next_thread_ = 1;
};

}  // namespace dynet::detail
