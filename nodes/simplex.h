#pragma once

// Ops that give sparse or bounded probabilities.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "dynet_lite/nodes/host.h"

namespace dynet::detail {

/// Fills `y` with NaN if `x` has one, which could not be sorted.
inline bool spreads_nan(const float* x, size_t count, float* y) {
  const float* nan = std::find_if(x, x + count, [](float value) { return std::isnan(value); });
  if (nan == x + count) return false;
  std::fill_n(y, count, *nan);
  return true;
}

inline void project_onto_simplex(const float* x, size_t count, float* y) {
  if (spreads_nan(x, count, y)) return;
  WorkingMemory<std::vector<float>> memory(count);
  std::vector<float>& sorted = memory.get();
  sorted.assign(x, x + count);
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  // Measured from the largest score, so that a large one does not swallow the 1.
  const double top = sorted[0];
  double total = 0;
  double threshold = -1;
  for (size_t k = 1; k < count && sorted[k] - top > threshold; ++k) {
    total += sorted[k] - top;
    threshold = (total - 1) / static_cast<double>(k + 1);
  }
  for (size_t i = 0; i < count; ++i)
    y[i] = static_cast<float>(std::max(x[i] - top - threshold, 0.0));
}

inline void bounded_softmax(const float* x, const float* bounds, size_t count, float* y) {
  // How far rounding may take a bound below 0, or the sum of the bounds below 1.
  constexpr double kSlack = 1e-4;
  if (spreads_nan(x, count, y) || spreads_nan(bounds, count, y)) return;
  struct Entry {
    size_t index;
    /// Elements reach their bounds in falling order of this.
    double pressure;
    /// Its share of the mass that it and the later elements get, but for their bounds.
    double share;
  };
  WorkingMemory<std::vector<Entry>> memory(count);
  std::vector<Entry>& entries = memory.get();
  entries.clear();
  for (size_t i = 0; i < count; ++i) {
    const double pressure = x[i] - std::log(double{bounds[i]});
    entries.push_back({i, std::isnan(pressure) ? INFINITY : pressure, 0});
  }
  // A score far from 0 swallows the logarithm of its bound, so the bounds break ties.
  std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
    return a.pressure != b.pressure ? a.pressure > b.pressure : bounds[a.index] < bounds[b.index];
  });
  double top = -INFINITY;
  double total = 0;  // Of exp(x - top).
  for (size_t k = count; k-- > 0;) {
    const double score = x[entries[k].index];
    if (score == -INFINITY) continue;
    if (score > top) total *= std::exp(std::exchange(top, score) - score);
    const double power = std::exp(score - top);
    total += power;
    entries[k].share = power / total;
  }
  double mass = 1;
  for (const Entry& entry : entries) {
    const double taken = std::min<double>(mass * entry.share, std::max(bounds[entry.index], 0.F));
    y[entry.index] = static_cast<float>(taken);
    mass -= taken;
  }
  const bool is_masked = top == -INFINITY;
  if (!is_masked && (mass > kSlack || *std::min_element(bounds, bounds + count) < -kSlack))
    std::fill_n(y, count, std::numeric_limits<float>::quiet_NaN());
}

/// Projects each column onto the probability simplex (Martins and Astudillo, 2016).
class SparsemaxOp final : public HostOp {
 public:
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }

 private:
  void compute(const Example& example, float* y) const override {
    const size_t rows = dim().rows();
    for (size_t first = 0; first < dim().batch_size(); first += rows)
      project_onto_simplex(example.x[0] + first, rows, y + first);
  }

  void add_gradient(const Example& example, size_t /*i*/, float* dx) const override {
    const size_t rows = dim().rows();
    for (size_t first = 0; first < dim().batch_size(); first += rows) {
      double total = 0;
      double support = 0;
      for (size_t j = first; j < first + rows; ++j) {
        if (example.y[j] == 0) continue;
        total += example.dy[j];
        ++support;
      }
      for (size_t j = first; j < first + rows; ++j) {
        if (example.y[j] != 0) dx[j] += static_cast<float>(example.dy[j] - total / support);
      }
    }
  }
};

/// The distribution nearest to the softmax of each column of argument 0 that stays below the bounds
/// in argument 1 (Martins and Kreutzer, 2017).
class ConstrainedSoftmaxOp final : public HostOp {
 public:
  Dim dim_forward(Span<Dim> xs) override {
    check(same_axes(xs[0], xs[1]), "the scores ", xs[0], " and the bounds ", xs[1],
          " differ; give both the same shape");
    return with_extent(xs[0], kBatchAxis, common_batch(xs));
  }

 private:
  void compute(const Example& example, float* y) const override {
    const size_t rows = dim().rows();
    for (size_t first = 0; first < dim().batch_size(); first += rows)
      bounded_softmax(example.x[0] + first, example.x[1] + first, rows, y + first);
  }

  void add_gradient(const Example& example, size_t i, float* dx) const override {
    const size_t rows = dim().rows();
    const auto is_free = [&](size_t j) { return example.y[j] < example.x[1][j]; };
    for (size_t first = 0; first < dim().batch_size(); first += rows) {
      double mass = 0;
      double total = 0;
      for (size_t j = first; j < first + rows; ++j) {
        if (!is_free(j)) continue;
        mass += example.y[j];
        total += double{example.y[j]} * example.dy[j];
      }
      for (size_t j = first; j < first + rows; ++j) {
        const auto excess = static_cast<float>(example.dy[j] - (mass > 0 ? total / mass : 0));
        if (i == 0 && is_free(j)) dx[j] += example.y[j] * excess;
        if (i == 1 && !is_free(j)) dx[j] += excess;
      }
    }
  }
};

}  // namespace dynet::detail
