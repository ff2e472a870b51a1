#pragma once

#include <array>
#include <bit>
#include <vector>

#include "dynet_lite/devices/arena.h"

namespace dynet::detail {

/// Blocks of an arena that can be freed one by one. Sizes are rounded up to powers of two, and
/// the block freed last, which is the likeliest to be in cache, is taken first.
class FreeList {
 public:
  float* allocate(size_t count, Arena& arena) {
    std::vector<float*>& blocks = of_size(count);
    if (blocks.empty()) return arena.floats(std::bit_ceil(count));
    float* block = blocks.back();
    blocks.pop_back();
    return block;
  }
  void free(float* block, size_t count) { of_size(count).push_back(block); }
  void clear() {
    for (std::vector<float*>& blocks : by_size_) blocks.clear();
  }

 private:
  std::vector<float*>& of_size(size_t count) { return by_size_[std::bit_width(count - 1)]; }

  std::array<std::vector<float*>, 64> by_size_;
};

}  // namespace dynet::detail
