#include "dynet_lite/evolution/strategies/shaping.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace dynet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Worse than every finite fitness, yet near enough not to swamp a shaping that uses the values.
double fitness_of_failure(double best, double worst) {
  constexpr double kShare = 1e-6;
  const double scale_of_equals = worst != 0 ? std::abs(worst) : 1;
  const double gap = best > worst ? kShare * best - kShare * worst : kShare * scale_of_equals;
  const double below = std::min(worst - gap, std::nextafter(worst, -kInfinity));
  return std::max(below, std::numeric_limits<double>::lowest());
}

/// An integer that is in the order of doubles, with both zeros alike.
uint64_t sort_key(double value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const auto bits = std::bit_cast<uint64_t>(value);
  return (bits & kSign) != 0 ? -bits : bits | kSign;
}

using Entries = std::vector<std::pair<double, unsigned>>;

/// Sorts entries that are in order of their second halves. A GPU scores 65,000 members in less time
/// than std::sort or Boost's spreadsort takes to rank them, so a long list gets a radix sort.
void sort_entries(Entries& entries, Entries& spare) {
  constexpr unsigned kDigitBits = 11;
  constexpr size_t kDigits = size_t{1} << kDigitBits;
  if (entries.size() < kDigits) return std::sort(entries.begin(), entries.end());
  spare.resize(entries.size());
  uint64_t varying = 0;
  for (const auto& entry : entries) varying |= sort_key(entry.first) ^ sort_key(entries[0].first);
  for (auto shift = static_cast<unsigned>(std::countr_zero(varying)); shift < 64;
       shift += kDigitBits) {
    const auto digit_of = [shift](double value) { return (sort_key(value) >> shift) % kDigits; };
    unsigned offsets[kDigits] = {};
    for (const auto& entry : entries) ++offsets[digit_of(entry.first)];
    std::exclusive_scan(offsets, offsets + kDigits, offsets, 0U);
    for (const auto& entry : entries) spare[offsets[digit_of(entry.first)]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace

void centered_ranks(Span<double> best_first, float* utilities) {
  const double last = best_first.size() - 1.0;
  for (size_t rank = 0; rank < best_first.size(); ++rank) {
    utilities[rank] = last > 0 ? 0.5 - rank / last : 0;
  }
}

void log_ranks(Span<double> best_first, float* utilities) {
  const size_t count = best_first.size();
  double total = 0;
  for (size_t rank = 0; rank < count; ++rank) {
    utilities[rank] = std::max(0.0, std::log((count / 2.0 + 1) / (rank + 1.0)));
    total += utilities[rank];
  }
  for (size_t rank = 0; rank < count; ++rank) {
    utilities[rank] = utilities[rank] / total - 1.0 / count;
  }
}

void z_scores(Span<double> best_first, float* utilities) {
  const detail::FitnessMoments moments(best_first);
  for (const double fitness : best_first) *utilities++ = moments.z_score(fitness);
}

void raw_fitness(Span<double> best_first, float* utilities) {
  const detail::FitnessMoments moments(best_first);
  for (const double fitness : best_first) *utilities++ = moments.centered(fitness);
}

void RankedFitness::assign(Span<double> fitness, Span<uint8_t> present) {
  fitness_.assign(fitness.begin(), fitness.end());
  entries_.clear();
  for (unsigned member = 0; member < fitness.size(); ++member) {
    if (!present.empty() && present[member] == 0) {
      fitness_[member] = std::numeric_limits<double>::quiet_NaN();
      continue;
    }
    entries_.emplace_back(std::isfinite(fitness[member]) ? -fitness[member] : kInfinity, member);
  }
  sort_entries(entries_, spare_entries_);
  order_.clear();
  sorted_.clear();
  for (const auto& [cost, member] : entries_) {
    order_.push_back(member);
    if (cost != kInfinity) sorted_.push_back(-cost);
  }
  const double failure = sorted_.empty() ? 0 : fitness_of_failure(sorted_.front(), sorted_.back());
  for (size_t rank = sorted_.size(); rank < count(); ++rank) fitness_[order_[rank]] = failure;
  sorted_.resize(count(), failure);
}

void RankedFitness::shape(FunctionRef<void(Span<double>, float*)> shaping,
                          std::vector<float>& utilities) const {
  utilities.assign(fitness_.size(), 0.F);
  if (count() == 0) return;
  by_rank_.resize(count());
  shaping(sorted_, by_rank_.data());
  for (size_t begin = 0, end = 0; begin < count(); begin = end) {
    double total = 0;
    while (end < count() && entries_[end].first == entries_[begin].first) total += by_rank_[end++];
    const float shared = total / (end - begin);
    for (size_t rank = begin; rank < end; ++rank) utilities[order_[rank]] = shared;
  }
}

namespace detail {

FitnessMoments::FitnessMoments(Span<double> values, Span<float> weights) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  if (largest == 0) return;
  constexpr int kMaxExponent = std::numeric_limits<double>::max_exponent - 2;
  scale_ = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -kMaxExponent, kMaxExponent));
  origin_ = values[values.size() / 2] * scale_;

  const auto average = [&](const auto& term) {
    double sum = 0;
    double total = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const double weight = weights.empty() ? 1 : weights[i];
      sum += weight * term(values[i]);
      total += weight;
    }
    return sum / total;
  };
  mean_offset_ = average([&](double value) { return value * scale_ - origin_; });
  deviation_ = std::sqrt(average([&](double value) { return std::pow(offset_of(value), 2); }));
}

double FitnessMoments::offset_of(double value) const {
  return value * scale_ - origin_ - mean_offset_;
}

double FitnessMoments::mean() const { return (origin_ + mean_offset_) / scale_; }

double FitnessMoments::centered(double value) const { return offset_of(value) / scale_; }

double FitnessMoments::z_score(double value) const {
  return deviation_ > 0 ? offset_of(value) / deviation_ : 0;
}

}  // namespace detail
}  // namespace dynet
