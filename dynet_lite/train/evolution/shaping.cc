#include "dynet_lite/train/evolution/shaping.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace dynet {
namespace {

double mean_of(Span<double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

/// Worse than every finite fitness, yet near enough not to swamp a shaping that uses the values.
double fitness_of_failure(Span<double> fitness, Span<uint8_t> present) {
  double worst = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < fitness.size(); ++i) {
    const bool counts = std::isfinite(fitness[i]) && (present.empty() || present[i] != 0);
    if (counts) worst = std::min(worst, fitness[i]);
  }
  if (!std::isfinite(worst)) return 0;
  return std::max(worst - 1e-6 * (1 + std::abs(worst)), std::numeric_limits<double>::lowest());
}

/// An integer that is in the order of finite doubles, with both zeros alike.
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
    unsigned places[kDigits] = {};
    for (const auto& entry : entries) ++places[digit_of(entry.first)];
    std::exclusive_scan(places, places + kDigits, places, 0U);
    for (const auto& entry : entries) spare[places[digit_of(entry.first)]++] = entry;
    entries.swap(spare);
  }
}

}  // namespace

void centered_ranks(Span<double> best_first, float* utilities) {
  const double last = best_first.size() - 1.0;
  for (size_t place = 0; place < best_first.size(); ++place) {
    utilities[place] = last > 0 ? 0.5 - place / last : 0;
  }
}

void log_ranks(Span<double> best_first, float* utilities) {
  const size_t count = best_first.size();
  double total = 0;
  for (size_t place = 0; place < count; ++place) {
    utilities[place] = std::max(0.0, std::log((count / 2.0 + 1) / (place + 1.0)));
    total += utilities[place];
  }
  for (size_t place = 0; place < count; ++place) {
    utilities[place] = utilities[place] / total - 1.0 / count;
  }
}

void z_scores(Span<double> best_first, float* utilities) {
  const double mean = mean_of(best_first);
  double squares = 0;
  for (const double fitness : best_first) squares += (fitness - mean) * (fitness - mean);
  const double deviation = std::sqrt(squares / best_first.size());
  for (size_t place = 0; place < best_first.size(); ++place) {
    utilities[place] = deviation > 0 ? (best_first[place] - mean) / deviation : 0;
  }
}

void raw_fitness(Span<double> best_first, float* utilities) {
  const double mean = mean_of(best_first);
  for (size_t place = 0; place < best_first.size(); ++place) {
    utilities[place] = best_first[place] - mean;
  }
}

void RankedFitness::assign(Span<double> fitness, Span<uint8_t> present) {
  const double failure = fitness_of_failure(fitness, present);
  fitness_.assign(fitness.begin(), fitness.end());
  entries_.clear();
  for (unsigned member = 0; member < fitness.size(); ++member) {
    if (!present.empty() && present[member] == 0) continue;
    if (!std::isfinite(fitness_[member])) fitness_[member] = failure;
    entries_.emplace_back(-fitness_[member], member);
  }
  sort_entries(entries_, spare_entries_);
  order_.clear();
  sorted_.clear();
  for (const auto& [cost, member] : entries_) {
    order_.push_back(member);
    sorted_.push_back(-cost);
  }
}

void RankedFitness::shape(FunctionRef<void(Span<double>, float*)> shaping,
                          std::vector<float>& utilities) const {
  utilities.assign(fitness_.size(), 0.F);
  if (count() == 0) return;
  by_place_.resize(count());
  shaping(sorted_, by_place_.data());
  for (size_t begin = 0, end = 0; begin < count(); begin = end) {
    double total = 0;
    while (end < count() && sorted_[end] == sorted_[begin]) total += by_place_[end++];
    const float shared = total / (end - begin);
    for (size_t place = begin; place < end; ++place) utilities[order_[place]] = shared;
  }
}

}  // namespace dynet
