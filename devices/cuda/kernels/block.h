#pragma once

// A kernel is a struct of arguments with two members: `blocks()`, how many blocks of threads it
// needs, and `run(block)`, the work of one. A block is any type that offers
//
//   index            its place among the kernel's blocks
//   shared           a SharedMemory, undefined at the start
//   each_thread(f)   calls f(thread) on each of its threads, and then waits for them all
//
// What happens outside each_thread is the same for every thread and writes no memory. So a block
// can be 256 threads of a GPU or a loop on the host, and the tests run these very bodies.
//
// A kernel of light, independent items has `items()` and `run_item(i)` in place of those two. An
// item that makes one Store returns it, so that several can be loaded before any is stored.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "dynet_lite/devices/cuda/kernels/divisor.h"
#include "dynet_lite/devices/math/scalar.h"
#include "dynet_lite/devices/primitives.h"

namespace dynet::cuda {

using namespace detail;

inline constexpr uint32_t kThreadBits = 8;
inline constexpr uint32_t kThreads = 1U << kThreadBits;

/// What a thread takes at a time. It loads all of them before it uses any, since memory answers
/// four requests in the time of one.
inline constexpr uint32_t kAtOnce = 4;

struct alignas(16) Quad {
  DYNET_FORMULA float& operator[](uint32_t i) { return v[i]; }
  DYNET_FORMULA float operator[](uint32_t i) const { return v[i]; }
  DYNET_FORMULA Quad operator+(const Quad& other) const {
    return {{v[0] + other[0], v[1] + other[1], v[2] + other[2], v[3] + other[3]}};
  }

  float v[kAtOnce];
};

struct SharedMemory {
  float floats[4][kThreads];
  uint32_t indices[kThreads];
  double doubles[kThreads];
  Quad quads[kThreads];
};

DYNET_FORMULA size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
DYNET_FORMULA size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

/// A value and where it is to go.
struct Store {
  float* to;
  float value;
};

DYNET_FORMULA Store store_of(Output out, size_t i, float value) {
  return {out.v + i, out.accumulate ? out.v[i] + value : value};
}

DYNET_FORMULA void put(Output out, size_t i, float value) {
  out.v[i] = store_of(out, i, value).value;
}

/// Makes the Store that compute(i) gives for i = first, first + step, ... below `end`.
template <class Compute>
DYNET_FORMULA void store_each(size_t first, size_t step, size_t end, const Compute& compute) {
  for (; first < end; first += kAtOnce * step) {
    Store stores[kAtOnce];
    // Past the end it repeats its own first item, as a branch would hold up the loads.
    DYNET_UNROLL(4)
    for (uint32_t i = 0; i < kAtOnce; ++i)
      stores[i] = compute(first + i * step < end ? first + i * step : first);
    DYNET_UNROLL(4)
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      if (first + i * step < end) *stores[i].to = stores[i].value;
    }
  }
}

/// Light items that a block takes, so that finding its arguments is a small part of its work.
inline constexpr size_t kItemsPerBlock = kAtOnce * kThreads;

DYNET_FORMULA size_t blocks_for(size_t items) { return divide_up(items, kItemsPerBlock); }

template <class Kernel, class = void>
inline constexpr bool kHasItems = false;
template <class Kernel>
inline constexpr bool kHasItems<Kernel, std::void_t<decltype(&Kernel::run_item)>> = true;

template <class Kernel>
size_t blocks_of(const Kernel& kernel) {
  if constexpr (kHasItems<Kernel>) {
    return blocks_for(kernel.items());
  } else {
    return kernel.blocks();
  }
}

/// The work of one block. Neighbouring threads take neighbouring items.
template <class Kernel, class Block>
DYNET_FORMULA void run_block(const Kernel& kernel, Block& block) {
  if constexpr (kHasItems<Kernel>) {
    const size_t begin = block.index * kItemsPerBlock;
    const size_t end = smaller(begin + kItemsPerBlock, kernel.items());
    block.each_thread([&](uint32_t thread) {
      if constexpr (std::is_void_v<decltype(kernel.run_item(0))>) {
        DYNET_UNROLL(1)
        for (size_t item = begin + thread; item < end; item += kThreads) kernel.run_item(item);
      } else {
        store_each(begin + thread, kThreads, end, [&](size_t i) { return kernel.run_item(i); });
      }
    });
  } else {
    kernel.run(block);
  }
}

}  // namespace dynet::cuda
