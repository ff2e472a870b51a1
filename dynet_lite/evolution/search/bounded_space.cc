#include "dynet_lite/evolution/search/bounded_space.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

/// The parabola at each end spans two margins of points, and one margin of weights.
class BoundedSpace::Range {
 public:
  Range(double low, double high)
      : low_(low), high_(high), low_margin_(margin_at(low)), high_margin_(margin_at(high)) {}

  double width() const { return high_ - low_; }
  bool holds(double weight) const { return weight >= low_ && weight <= high_; }

  double fold(double point) const {
    const double first = low_ - low_margin_;
    const double last = high_ + high_margin_;
    if (std::isfinite(last - first) && (point < first || point > last))
      point = first + std::abs(std::remainder(point - first, 2 * (last - first)));
    if (point < first) point = 2 * first - point;
    if (point > last) point = 2 * last - point;
    if (point < low_ + low_margin_)
      return low_ + (point - first) * (point - first) / (4 * low_margin_);
    if (point > high_ - high_margin_)
      return high_ - (last - point) * (last - point) / (4 * high_margin_);
    return point;
  }

  double unfold(double weight) const {
    if (weight < low_ + low_margin_)
      return low_ - low_margin_ + std::sqrt(4 * low_margin_ * (weight - low_));
    if (weight > high_ - high_margin_)
      return high_ + high_margin_ - std::sqrt(4 * high_margin_ * (high_ - weight));
    return weight;
  }

 private:
  double margin_at(double end) const {
    return std::isfinite(end) ? std::min((high_ - low_) / 2, (1 + std::abs(end)) / 20) : 0;
  }

  double low_, high_, low_margin_, high_margin_;
};

BoundedSpace::BoundedSpace(const SearchSpace& space, const ESOptions& options)
    : space_(space),
      options_(options),
      point_(space.size()),
      weights_(space.size()),
      scratch_(space.size()) {
  const Bounds& bounds = options.bounds;
  require(bounds.lower.size() == 1 || bounds.lower.size() == space.size(), "ESOptions: there are ",
          bounds.lower.size(), " bounds for ", space.size(),
          " weights; give one pair, or one for each");
  for (size_t i = 0; i < point_.size(); ++i) {
    weights_[i] = static_cast<float>(range_of(i).fold(point_[i]));
  }
}

BoundedSpace::Range BoundedSpace::range_of(size_t i) const {
  const size_t which = options_.bounds.lower.size() == 1 ? 0 : i;
  return {options_.bounds.lower[which], options_.bounds.upper[which]};
}

void BoundedSpace::begin_generation() {
  space_.read_weights(scratch_.data());
  for (size_t i = 0; i < scratch_.size(); ++i) {
    const Range range = range_of(i);
    require(range.holds(scratch_[i]), "ESTrainer: weight ", i, ", in ",
            space_.segment_at(i).storage->name, ", is ", scratch_[i],
            ", which is out of its bounds; start within them");
    if (scratch_[i] == weights_[i]) continue;
    weights_[i] = scratch_[i];
    point_[i] = range.unfold(scratch_[i]);
  }
}

double BoundedSpace::moved(size_t i, double step) const {
  return point_[i] + step * std::min(1.0, range_of(i).width() / (3 * options_.sigma));
}

float BoundedSpace::offset_to(double point, size_t i, float scale) const {
  const Range range = range_of(i);
  const float weight = weights_[i];
  auto offset = static_cast<float>((range.fold(point) - weight) / scale);
  // A device may round the product or not, and neither may carry the weight past a bound.
  const auto stays = [&] {
    return range.holds(weight + scale * offset) && range.holds(std::fma(scale, offset, weight));
  };
  while (std::isfinite(offset) && !stays()) offset = std::nextafter(offset, 0.F);
  return offset;
}

void BoundedSpace::fold_direction(float sigma, size_t first, size_t count, float* direction) const {
  for (size_t i = 0; i < count; ++i)
    direction[i] = offset_to(moved(first + i, double{sigma} * direction[i]), first + i, sigma);
}

Span<float> BoundedSpace::move(Span<float> step) {
  for (size_t i = 0; i < step.size(); ++i) {
    point_[i] = moved(i, step[i]);
    scratch_[i] = offset_to(point_[i], i, 1);
  }
  return scratch_;
}

}  // namespace dynet::detail
