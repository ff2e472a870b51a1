#pragma once

#include <algorithm>
#include <vector>

#include "dynet_lite/evolution/strategy.h"
#include "dynet_lite/evolution/vector_ops.h"

namespace dynet::detail {

/// A strategy whose directions are the noise times a scale for each weight.
class DiagonalStrategy : public Strategy {
 public:
  void start(size_t weights, size_t /*population*/) override {
    scales_.assign(weights, 1.F);
    noise_sum_.resize(weights);
    square_sum_.resize(weights);
  }

  void direction(const Generation& generation, size_t index, uint64_t first, size_t count,
                 float* out) const final {
    generation.noise(index, first, count, out);
    multiply_vectors(out, scales_.data() + first, count);
  }

  const std::vector<float>& scales() const { return scales_; }
  double spread() const final { return *std::max_element(scales_.begin(), scales_.end()); }
  void transfer_state(StateArchive& archive) override { archive(scales_); }

 protected:
  /// Moves the weights by the weighted sum of the members' offsets, which uses up noise_sum_.
  void move_mean(Generation& generation) {
    multiply_vectors(noise_sum_.data(), scales_.data(), scales_.size());
    scale_vector(noise_sum_.data(), noise_sum_.size(), generation.sigma());
    generation.move(noise_sum_);
  }

  /// Each weight's sigma, over that of the schedule.
  std::vector<float> scales_;
  /// For Generation::sum_noise.
  std::vector<float> noise_sum_, square_sum_;
};

}  // namespace dynet::detail
