#include "dynet_lite/train/minibatches.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

Minibatches::Minibatches(unsigned examples, unsigned size, uint64_t seed)
    : size_(size), seed_(seed), order_(examples) {
  detail::require(examples > 0 && size > 0, "Minibatches: there are ", examples,
                  " examples in minibatches of ", size, "; give 1 or more for both");
  shuffle(0);
}

// Not std::shuffle, whose order differs between standard libraries.
void Minibatches::shuffle(uint64_t number) {
  std::seed_seq words{seed_, seed_ >> 32, number, number >> 32};
  std::mt19937_64 engine(words);
  std::iota(order_.begin(), order_.end(), 0U);
  for (size_t i = order_.size(); i > 1; --i) std::swap(order_[i - 1], order_[engine() % i]);
  epoch_ = number;
}

std::vector<unsigned> Minibatches::at(uint64_t step) {
  if (step / per_epoch() != epoch_) shuffle(step / per_epoch());
  const size_t first = step % per_epoch() * size_;
  return {order_.data() + first, order_.data() + std::min(first + size_, order_.size())};
}

std::vector<std::vector<unsigned>> Minibatches::epoch(uint64_t number) {
  std::vector<std::vector<unsigned>> all(per_epoch());
  for (size_t i = 0; i < all.size(); ++i) all[i] = at(number * all.size() + i);
  return all;
}

}  // namespace dynet
