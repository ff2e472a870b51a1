#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// Where a parameter's share of a direction lies.
struct PerturbedPart {
  /// The index of its first number.
  uint64_t first;
  /// 0: one number a weight, in storage order. Otherwise the weights are a matrix {m,n} (for a
  /// table, m is the size of a row) and the numbers are A {m,rank}, then B {n,rank}, and the
  /// noise is A * B' / sqrt(rank).
  unsigned rank;
};

/// How a graph reads a parameter: as stored, or as each member has it, whole or by rows.
enum class Reading : uint8_t { kConstant, kWhole, kRows };

/// A population as a read-only view of the stored weights: a member is the weights plus `sigma`
/// times its direction. Directions are made again whenever they are read, from any thread.
class Perturbation {
 public:
  virtual ~Perturbation() = default;

  /// Nothing if the parameter is the same for all members.
  virtual std::optional<PerturbedPart> part_of(const ParameterStorageBase& parameter) const = 0;
  /// Graphs tell, from any thread, how they read a parameter, and which rows they look up in the
  /// table whose part begins at `first`.
  virtual void note(const ParameterStorageBase& /*parameter*/, Reading /*reading*/) const {}
  virtual void note_rows(uint64_t /*first*/, Span<uint32_t> /*rows*/) const {}
  /// Writes numbers `first` to `first + count` of `directions` consecutive directions, side by
  /// side, to the memory of `device`.
  virtual void fill(Device& device, size_t direction, size_t directions, uint64_t first,
                    size_t count, float* out) const = 0;

  /// If mirrored, members 2d and 2d + 1 add and subtract direction d.
  size_t members_per_direction() const { return mirrored ? 2 : 1; }

  float sigma = 1;
  bool mirrored = true;
  /// Whether random nodes draw apart for each member.
  bool independent_noise = false;
};

/// Consecutive members of a population.
struct Members {
  size_t first = 0;
  size_t count = 1;
};

/// Where the members' fitnesses go: to the host, or if `on_device` is not null, to the device that
/// computes them.
struct FitnessArray {
  double* on_host;
  float* on_device = nullptr;
};

}  // namespace dynet::detail
