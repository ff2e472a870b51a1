#include "dynet_lite/evolution/normalizer.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

constexpr uint64_t kMaxSize = 1U << 24;

void check_size(size_t size, size_t known) {
  detail::require(size == known, "ObservationNormalizer: an observation of ", size,
                  " numbers follows some of ", known, "; keep to one size");
}

}  // namespace

ObservationNormalizer::ObservationNormalizer(uint64_t count, Span<float> means,
                                             Span<float> variances)
    : count_(count) {
  if (count == 0) return;
  check_size(variances.size(), means.size());
  mean_.assign(means.begin(), means.end());
  for (const double variance : variances) squares_.push_back(variance * count);
}

void ObservationNormalizer::adopt_size(size_t size) {
  if (count_ > 0) return check_size(size, mean_.size());
  detail::require(size <= kMaxSize, "ObservationNormalizer: an observation of ", size,
                  " numbers is too long; use at most ", kMaxSize);
  mean_.assign(size, 0);
  squares_.assign(size, 0);
}

void ObservationNormalizer::observe(Span<float> observation) {
  adopt_size(observation.size());
  const auto finite = [](float x) { return std::isfinite(x); };
  if (!std::all_of(observation.begin(), observation.end(), finite)) return;
  const double share = 1.0 / ++count_;
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double distance = observation[i] - mean_[i];
    mean_[i] += distance * share;
    squares_[i] += distance * (observation[i] - mean_[i]);
  }
}

void ObservationNormalizer::merge(const ObservationNormalizer& other) {
  if (other.count_ == 0) return;
  adopt_size(other.mean_.size());
  const double share = static_cast<double>(other.count_) / (count_ + other.count_);
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double distance = other.mean_[i] - mean_[i];
    mean_[i] += distance * share;
    squares_[i] += other.squares_[i] + distance * distance * count_ * share;
  }
  count_ += other.count_;
}

void ObservationNormalizer::clear() {
  count_ = 0;
  mean_.clear();
  squares_.clear();
}

void ObservationNormalizer::normalize(Span<float> observation, float* out) const {
  if (count_ > 0) check_size(observation.size(), mean_.size());
  for (size_t i = 0; i < observation.size(); ++i) {
    double x = observation[i];
    if (count_ > 0) {
      const double deviation = std::sqrt(variance(i));
      x -= mean_[i];
      if (deviation > kRounding * std::abs(mean_[i])) x /= deviation;
    }
    out[i] = static_cast<float>(x);
  }
}

void ObservationNormalizer::transfer_state(StateArchive& archive) {
  ObservationNormalizer copy = *this;
  copy.transfer_in_place(archive);
  if (archive.reads()) *this = std::move(copy);
}

void ObservationNormalizer::transfer_in_place(StateArchive& archive) {
  uint64_t size = mean_.size();
  archive(size, count_);
  archive.list(mean_, std::min<uint64_t>(size, kMaxSize));
  detail::require<std::runtime_error>(mean_.size() == size, "ObservationNormalizer: the saved ",
                                      "state has ", mean_.size(), " means for ", size,
                                      " numbers; it is damaged");
  squares_.resize(size);
  archive(squares_);
}

}  // namespace dynet
