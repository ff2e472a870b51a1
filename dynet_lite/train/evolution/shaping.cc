#include "dynet_lite/train/evolution/shaping.h"

#include <algorithm>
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
  return std::isfinite(worst) ? worst - 1e-6 * (1 + std::abs(worst)) : 0;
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
  std::sort(entries_.begin(), entries_.end());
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
