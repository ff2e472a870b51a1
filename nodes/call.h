#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/devices/device.h"

namespace dynet::detail {

class Population;

/// One run of an op. Every array holds `copies` tensors side by side, member after member within
/// node after node. Arrays are brought together only when asked for, so ask only for those you use.
/// All are in the memory of `device`, wherever their nodes lie.
class Call {
 public:
  virtual const float* x(size_t i) = 0;
  const uint32_t* indices(size_t i) { return reinterpret_cast<const uint32_t*>(x(i)); }
  /// Those of an argument that lies on the CPU, for the host to read.
  virtual const uint32_t* host_indices(size_t i) = 0;

  /// The value of a scalar argument, if it is the same for all copies.
  virtual std::optional<float> common_scalar(size_t i) = 0;

  // For backward.
  virtual const float* y() = 0;
  virtual const float* dy() = 0;
  virtual bool wants(size_t i) const = 0;
  /// Ask once for each argument that is wanted, and write all of it. No two overlap.
  virtual Output dx(size_t i) = 0;
  /// A gradient for an op that can only add: `count` is the size of the whole array.
  float* dx_to_add_to(size_t i, size_t count) {
    const Output gradient = dx(i);
    if (!gradient.accumulate) device.fill(gradient.v, count, 0.F);
    return gradient.v;
  }

  /// Calls write(memory) for the `count` floats of a gradient, for an op that can only overwrite.
  template <class Write>
  void write_dx(size_t i, size_t count, const Write& write) {
    const Output gradient = dx(i);
    float* memory = gradient.accumulate ? scratch.floats(count) : gradient.v;
    write(memory);
    if (gradient.accumulate) device.move({memory, count, gradient, count, count, 1});
  }

  uint32_t* out_indices() const { return reinterpret_cast<uint32_t*>(out); }

  Device& device;
  /// Device memory that lasts until the call ends.
  Arena& scratch;
  /// Null unless the result varies by member.
  Population* population;
  size_t nodes;
  size_t copies;
  /// For forward. An op whose result is indices writes them to `out_indices()`.
  float* out = nullptr;

 protected:
  Call(Device& where, Arena& arena, Population* members, size_t node_count, size_t copy_count)
      : device(where), scratch(arena), population(members), nodes(node_count), copies(copy_count) {}
  ~Call() = default;
};

}  // namespace dynet::detail
