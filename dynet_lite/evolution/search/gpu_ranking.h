#pragma once

#include <vector>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/evolution/strategies/shaping.h"

namespace dynet::detail {

/// Ranks and shapes a population of mirrored pairs on the GPU that scored it.
class GpuRanking {
 public:
  /// Its time grows with the square of the members, so the host's sort takes over from here.
  static constexpr size_t kMostMembers = 32768;

  /// The utilities of the shaping must depend on the ranks alone, and be at most 1.
  GpuRanking(Device& gpu, size_t members, const FitnessShaping& shaping);

  /// Where the GPU is to write the fitnesses.
  float* fitness() const { return fitness_.floats(); }
  /// Generation::advantages, in the GPU's memory.
  const float* advantages(bool lower_is_better, float scale);
  /// Waits only if nothing has waited for the GPU since `advantages`.
  void read_fitness(std::vector<double>& fitness);

 private:
  Device& gpu_;
  std::vector<float> on_host_;
  Buffer totals_, fitness_, advantages_;
};

}  // namespace dynet::detail
