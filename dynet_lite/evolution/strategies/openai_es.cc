// OpenAI's ES, and Guided ES, which applies its estimator to other directions.

#include "dynet_lite/evolution/strategies/openai_es.h"

#include <algorithm>
#include <cmath>
#include <typeinfo>
#include <vector>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/strategies.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet {
namespace {

using detail::require;

float gradient_scale(const Generation& generation) {
  return detail::gradient_scale(generation.results().count(), generation.sigma());
}

class OpenAiEs : public Strategy {
 public:
  explicit OpenAiEs(const OpenAiSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override {
    return {.name = "openai_es",
            .mirrored = settings_.mirrored,
            .plain_noise = true,
            .shaping = centered_ranks};
  }

  void learn(Generation& generation) override {
    generation.ascend_along(generation.advantages(gradient_scale(generation)));
  }

 private:
  OpenAiSettings settings_;
};

constexpr unsigned kMaxSubspace = 64;

/// Directions are those of Maheswaranathan et al. times sqrt(weights), so that sigma is the typical
/// change of one weight, as in the other strategies.
class GuidedEs : public Strategy {
 public:
  explicit GuidedEs(const GuidedSettings& settings) : settings_(settings) {}

  StrategyTraits traits() const override {
    return {.name = "guided_es", .shaping = centered_ranks, .extra_noise = settings_.subspace};
  }

  void start(size_t weights, size_t /*population*/) override {
    size_ = weights;
    guides_.assign(weights * settings_.subspace, 0.F);
    basis_.resize(guides_.size());
  }

  void prepare(Generation& generation) override {
    float* guide = basis_.data();
    generation.take_gradient(guide);
    // In double, where the square of any float fits.
    double square = 0;
    for (size_t i = 0; i < size_; ++i) square += double{guide[i]} * guide[i];
    if (square > 0 && std::isfinite(square)) {
      const double scale = 1 / std::sqrt(square);
      float* oldest = guides_.data() + guides_seen_++ % settings_.subspace * size_;
      for (size_t i = 0; i < size_; ++i) oldest[i] = guide[i] * scale;
    }
    orthonormalize();
  }

  void direction(const Generation& generation, size_t index, uint64_t first, size_t count,
                 float* out) const override {
    generation.noise(index, first, count, out);
    if (rank_ == 0) return;
    float along[kMaxSubspace];
    generation.noise(index, size_, rank_, along);
    const float scale = std::sqrt((1 - settings_.alpha) * size_ / rank_);
    for (size_t i = 0; i < rank_; ++i) along[i] *= scale;
    detail::scale_vector(out, count, std::sqrt(settings_.alpha));
    detail::add_columns(detail::host_device(), out, count, basis_.data() + first, size_, along,
                        rank_);
  }

  void learn(Generation& generation) override {
    const float scale = gradient_scale(generation) * settings_.beta / size_;
    generation.ascend_along(generation.advantages(scale));
  }

  void transfer_state(StateArchive& archive) override { archive(guides_seen_, guides_); }

 private:
  /// Gram-Schmidt, leaving out each guide that the earlier ones nearly span.
  void orthonormalize() {
    constexpr double kLeastSquare = 1e-6;
    rank_ = 0;
    for (size_t i = 0; i < std::min<size_t>(guides_seen_, settings_.subspace); ++i) {
      float* fresh = basis_.data() + rank_ * size_;
      std::copy_n(guides_.data() + i * size_, size_, fresh);
      for (const float* known = basis_.data(); known != fresh; known += size_) {
        detail::add_scaled(fresh, known, size_, -detail::dot(fresh, known, size_));
      }
      const double square = detail::dot(fresh, fresh, size_);
      if (square < kLeastSquare) continue;
      detail::scale_vector(fresh, size_, 1 / std::sqrt(square));
      ++rank_;
    }
  }

  GuidedSettings settings_;
  size_t size_ = 0;
  uint64_t guides_seen_ = 0;
  /// A ring buffer of the latest surrogate gradients, at unit length.
  std::vector<float> guides_;
  std::vector<float> basis_;
  size_t rank_ = 0;
};

}  // namespace

bool detail::is_openai_es(const Strategy& strategy) { return typeid(strategy) == typeid(OpenAiEs); }

StrategyFactory openai_es(const OpenAiSettings& settings) {
  return strategy_of<OpenAiEs>(settings);
}

StrategyFactory guided_es(const GuidedSettings& settings) {
  require(settings.subspace >= 1 && settings.subspace <= kMaxSubspace, "guided_es: subspace is ",
          settings.subspace, "; use 1 to ", kMaxSubspace);
  require(settings.alpha >= 0 && settings.alpha <= 1, "guided_es: alpha is ", settings.alpha,
          "; use 0 to 1");
  require(std::isfinite(settings.beta) && settings.beta > 0, "guided_es: beta is ", settings.beta,
          "; use a finite number above 0");
  return strategy_of<GuidedEs>(settings);
}

}  // namespace dynet
