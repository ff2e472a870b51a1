#include <algorithm>
#include <cmath>
#include <vector>

#include <Eigen/Eigenvalues>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/cma_rules.h"
#include "dynet_lite/evolution/strategies/strategies.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet {
namespace {

/// Its matrices then take about 2 GB.
constexpr size_t kMaxWeights = 8192;
/// Eigenvalues below this share of the largest are rounding error.
constexpr double kLeastEigenvalue = 1e-14;

class CmaEs : public Strategy {
 public:
  StrategyTraits traits() const override {
    return {.name = "cma_es", .mirrored = false, .yields_gradient = false};
  }

  void start(size_t weights, size_t population) override {
    detail::require(weights <= kMaxWeights, "cma_es: a full covariance of ", weights,
                    " weights is too large; search at most ", kMaxWeights, ", or use sep_cma_es");
    size_ = weights;
    rules_.start(weights, false);
    covariance_.setIdentity(weights, weights);
    root_.setIdentity(weights, weights);
    noise_.resize(weights * population);
    steps_.resize(weights * population);
  }

  void prepare(Generation& generation) override {
    for (size_t d = 0; d < generation.directions(); ++d) {
      generation.noise(d, 0, size_, &noise_[d * size_]);
    }
    const detail::Factor root{root_.data(), size_}, noise{noise_.data(), size_};
    detail::host_device().multiply(
        {size_, generation.directions(), size_, root, noise, steps_.data()});
  }

  void direction(const Generation& /*generation*/, size_t index, uint64_t first, size_t count,
                 float* out) const override {
    std::copy_n(&steps_[index * size_ + first], count, out);
    detail::scale_vector(out, count, rules_.step_size);
  }

  void learn(Generation& generation) override {
    rules_.set_weights(generation.results());
    weighted_mean(noise_, mean_noise_);
    weighted_mean(steps_, mean_step_);
    const float scale = generation.sigma() * rules_.step_size;
    rules_.update_paths(mean_noise_.data(), mean_step_.data());
    detail::scale_vector(mean_step_.data(), size_, scale);
    generation.move(mean_step_);

    update_covariance();
    // Decomposing only when the covariance has had time to change keeps a generation quadratic.
    staleness_ += (rules_.rank_one_rate + rules_.rank_mu_rate) * size_;
    if (staleness_ >= 0.5) decompose();
  }

  double spread() const override {
    return rules_.step_size * std::sqrt(covariance_.diagonal().maxCoeff());
  }

  void transfer_state(StateArchive& archive) override {
    archive(staleness_);
    archive.array(covariance_.data(), covariance_.size());
    archive.array(root_.data(), root_.size());
    rules_.transfer_state(archive);
  }

 private:
  void weighted_mean(const std::vector<float>& columns, std::vector<float>& mean) const {
    mean.assign(size_, 0.F);
    detail::add_columns(detail::host_device(), mean.data(), size_, columns.data(), size_,
                        rules_.mean_weights.data(), rules_.mean_weights.size());
  }

  /// Keeps only the lower triangle, a column at a time so that the column stays in cache.
  void update_covariance() {
    std::vector<float>& weights = rules_.covariance_weights;
    for (size_t d = 0; d < weights.size(); ++d) {
      const float* noise = &noise_[d * size_];
      // A long step that did badly must not take away more variance than there is.
      const double square = weights[d] < 0 ? detail::dot(noise, noise, size_) : 0;
      if (square > 0) weights[d] *= size_ / square;
    }
    const Eigen::Map<const Eigen::VectorXd> path(rules_.covariance_path.data(), size_);
    const Eigen::Map<const Eigen::MatrixXf> steps(steps_.data(), size_, weights.size());
    for (size_t j = 0; j < size_; ++j) {
      auto column = covariance_.col(j).tail(size_ - j);
      column =
          rules_.covariance_decay * column + rules_.rank_one_rate * path[j] * path.tail(size_ - j);
      for (size_t d = 0; d < weights.size(); ++d) {
        const double factor = rules_.rank_mu_rate * weights[d] * steps(j, d);
        column += factor * steps.col(d).tail(size_ - j).cast<double>();
      }
    }
  }

  /// Takes the symmetric root, so that noise keeps its meaning from one decomposition to the next.
  void decompose() {
    staleness_ = 0;
    solver_.compute(covariance_);
    if (solver_.info() != Eigen::Success) return;
    const double least = solver_.eigenvalues().maxCoeff() * kLeastEigenvalue;
    half_root_.resize(size_, size_);
    for (size_t j = 0; j < size_; ++j) {
      const double scale = std::pow(std::max(solver_.eigenvalues()[j], least), 0.25);
      half_root_.col(j) = (solver_.eigenvectors().col(j) * scale).cast<float>();
    }
    const float* half = half_root_.data();
    detail::host_device().multiply(
        {size_, size_, size_, {half, size_}, {half, size_, true}, root_.data()});
  }

  size_t size_ = 0;
  detail::CmaRules rules_;
  Eigen::MatrixXd covariance_;
  Eigen::MatrixXf root_, half_root_;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver_;
  double staleness_ = 0;
  /// A column a member: its noise, and that times the root.
  std::vector<float> noise_, steps_;
  std::vector<float> mean_noise_, mean_step_;
};

}  // namespace

StrategyFactory cma_es() { return strategy_of<CmaEs>(); }

}  // namespace dynet
