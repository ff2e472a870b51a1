#include <algorithm>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "dynet_lite/params/init.h"
#include "ops/cases.h"

namespace dynet::test {

double Example::operator()(unsigned i, unsigned j, unsigned k, unsigned l) const {
  const unsigned position[] = {i, j, k, l};
  unsigned n = 0;
  for (unsigned axis = dim->nd; axis-- > 0;)
    n = n * dim->d[axis] + (dim->d[axis] == 1 ? 0 : position[axis]);
  return flat(n);
}

OpCase& OpCase::over(float from, float to) {
  low = from;
  high = to;
  return *this;
}

OpCase& OpCase::with_batch(unsigned batch) {
  result_batch = batch;
  return *this;
}

OpCase& OpCase::batched() {
  needs_batch = true;
  return *this;
}

OpCase& OpCase::only_first_batched() {
  batchable = 1;
  return *this;
}

OpCase& OpCase::given(Build draw) {
  noise = draw;
  return *this;
}

OpCase& OpCase::first_order() {
  has_curvature = false;
  return *this;
}

OpCase& OpCase::by(Whole reference) {
  whole = reference;
  return *this;
}

std::vector<unsigned> batch_patterns(const OpCase& op) {
  const size_t count = std::min(op.arguments.size(), op.batchable);
  std::vector<unsigned> patterns = {(1U << count) - 1};
  if (op.needs_batch) return patterns;
  patterns.push_back(0);
  for (size_t i = 0; count > 1 && i < count; ++i) patterns.push_back(1U << i);
  return patterns;
}

Arguments::Arguments(const OpCase& op, unsigned batch_pattern, ParameterCollection& model,
                     unsigned seed)
    : dims(op.arguments) {
  for (size_t i = 0; i < dims.size(); ++i) {
    Dim stored = dims[i];
    if ((batch_pattern >> i & 1) != 0) {
      dims[i].bd = kBatch;
      stored.add_dim(kBatch);
    }
    const auto values = random_numbers(stored.size(), 16 * seed + i, op.low, op.high);
    parameters.push_back(model.add_parameters(stored, ParameterInitFromVector(values)));
  }
}

Expressions Arguments::in(ComputationGraph& g) const {
  Expressions xs;
  for (size_t i = 0; i < dims.size(); ++i) {
    const Expression stored = parameter(g, parameters[i]);
    xs.push_back(dims[i].bd == 1 ? stored : reshape(stored, dims[i]));
  }
  return xs;
}

std::vector<float> random_numbers(size_t count, unsigned seed, float low, float high) {
  std::minstd_rand generator(2654435761U * (seed + 1));
  std::vector<float> numbers(count);
  for (float& x : numbers)
    x = low + (high - low) * std::ldexp(static_cast<float>(generator()), -31);
  return numbers;
}

void expect_close(const std::vector<float>& actual, const std::vector<double>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  double scale = 1;
  for (const double x : expected) scale = std::isfinite(x) ? std::max(scale, std::abs(x)) : scale;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    ASSERT_NEAR(actual[i], expected[i], 2e-5 * scale) << "element " << i;
  }
}

}  // namespace dynet::test
