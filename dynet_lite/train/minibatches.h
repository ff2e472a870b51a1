#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace dynet {

/// Cuts a data set into minibatches, in a new order for each epoch. The order depends on nothing
/// but the seed and the epoch, so a run resumes from the number of its step.
class Minibatches {
 public:
  /// For examples 0 to below `examples`. The last minibatch of an epoch may be smaller than `size`.
  Minibatches(unsigned examples, unsigned size, uint64_t seed);

  /// How many minibatches an epoch has.
  size_t per_epoch() const { return (order_.size() + size_ - 1) / size_; }
  /// The positions of the examples for a step, which is counted from 0 through all epochs.
  std::vector<unsigned> at(uint64_t step);
  /// All the minibatches of an epoch, to loop over.
  std::vector<std::vector<unsigned>> epoch(uint64_t number);

 private:
  void shuffle(uint64_t number);

  size_t size_;
  uint64_t seed_;
  /// The epoch that `order_` is for.
  uint64_t epoch_ = 0;
  std::vector<unsigned> order_;
};

}  // namespace dynet
