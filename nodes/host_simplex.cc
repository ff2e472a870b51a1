#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "dynet_lite/nodes/host.h"

namespace dynet::detail {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Fills `y` with NaN if `x` has one, which could not be sorted.
bool spreads_nan(const float* x, size_t count, float* y) {
  const float* nan = std::find_if(x, x + count, [](float value) { return std::isnan(value); });
  if (nan == x + count) return false;
  std::fill_n(y, count, *nan);
  return true;
}

void sparsemax(const float* x, size_t count, float* y) {
  if (spreads_nan(x, count, y)) return;
  thread_local std::vector<float> sorted;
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

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -kInfinity ? a : a + std::log1p(std::exp(b - a));
}

void constrained_softmax(const float* x, const float* bounds, size_t count, float* y) {
  if (spreads_nan(x, count, y) || spreads_nan(bounds, count, y)) return;
  struct Entry {
    size_t index;
    /// Elements reach their bounds in falling order of this.
    double pressure;
    /// log(sum(exp(x))) of this element and the later ones.
    double log_total;
  };
  thread_local std::vector<Entry> entries;
  entries.clear();
  for (size_t i = 0; i < count; ++i) {
    const double pressure = x[i] - std::log(double{bounds[i]});
    entries.push_back({i, std::isnan(pressure) ? kInfinity : pressure, 0});
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.pressure > b.pressure; });
  double log_total = -kInfinity;
  for (size_t k = count; k-- > 0;)
    entries[k].log_total = log_total = log_add(log_total, x[entries[k].index]);
  double mass = 1;
  for (const Entry& entry : entries) {
    const size_t i = entry.index;
    const double share = x[i] == -kInfinity ? 0 : mass * std::exp(x[i] - entry.log_total);
    const double taken = std::min<double>(share, std::max(bounds[i], 0.F));
    y[i] = static_cast<float>(taken);
    mass -= taken;
  }
}

}  // namespace

void SparsemaxOp::compute(const Example& example, float* y) const {
  const size_t rows = dim().rows();
  for (size_t first = 0; first < dim().batch_size(); first += rows)
    sparsemax(example.x[0] + first, rows, y + first);
}

void SparsemaxOp::add_gradient(const Example& example, size_t /*i*/, float* dx) const {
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

Dim ConstrainedSoftmaxOp::dim_forward(Span<Dim> xs) {
  check(same_axes(xs[0], xs[1]), "the scores ", xs[0], " and the bounds ", xs[1],
        " differ; give both the same shape");
  return with_extent(xs[0], kBatchAxis, common_batch(xs));
}

void ConstrainedSoftmaxOp::compute(const Example& example, float* y) const {
  const size_t rows = dim().rows();
  for (size_t first = 0; first < dim().batch_size(); first += rows)
    constrained_softmax(example.x[0] + first, example.x[1] + first, rows, y + first);
}

void ConstrainedSoftmaxOp::add_gradient(const Example& example, size_t i, float* dx) const {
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

}  // namespace dynet::detail
