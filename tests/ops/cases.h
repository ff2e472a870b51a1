#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"

namespace dynet::test {

/// The minibatch of every argument that has one.
inline constexpr unsigned kBatch = 3;

/// One example of a tensor of doubles. An axis of extent 1 broadcasts.
struct Example {
  double operator()(unsigned i = 0, unsigned j = 0, unsigned k = 0, unsigned l = 0) const;
  /// The n-th element in memory.
  double flat(unsigned n) const { return values[example % dim->bd * dim->batch_size() + n]; }
  /// Another example of the minibatch.
  Example of(unsigned other) const { return {dim, values, unmoved, other}; }
  /// The values before any finite difference moved them: what a reference reads where the op
  /// passes no gradient.
  Example fixed() const { return {dim, unmoved, unmoved, example}; }
  unsigned size() const { return dim->batch_size(); }
  unsigned batch() const { return dim->bd; }

  const Dim* dim;
  const double* values;
  const double* unmoved;
  unsigned example;
};

using Examples = std::vector<Example>;
using Expressions = std::vector<Expression>;

/// The sizes that a case is made for, and the example and element that a reference is asked for.
struct Where {
  unsigned R, C, b, i, j, k;
};

/// An op on arguments of some shapes, and what it should give.
struct OpCase {
  using Build = Expression (*)(ComputationGraph& g, const Expressions& x, unsigned R, unsigned C);
  using Element = double (*)(const Examples& x, const Where& where);
  using Whole = std::vector<double> (*)(const Examples& x);

  /// The arguments lie between these rather than between -1 and 1.
  OpCase& over(float from, float to);
  /// The result has this minibatch, whatever the arguments have.
  OpCase& with_batch(unsigned batch);
  /// Every argument has a minibatch.
  OpCase& batched();
  /// Only the first argument may have one.
  OpCase& only_first_batched();
  /// The reference gets this noise as one more argument.
  OpCase& given(Build draw);
  /// It has no second derivative.
  OpCase& first_order();
  /// The reference gives a whole example at a time.
  OpCase& by(Whole reference);

  /// The source text of `build`.
  std::string text;
  /// These shapes have no minibatch.
  std::vector<Dim> arguments;
  Dim result;
  Build build;
  Element element;
  Whole whole = nullptr;
  Build noise = nullptr;
  float low = -1, high = 1;
  unsigned result_batch = 0;
  bool needs_batch = false, has_curvature = true;
  size_t batchable = SIZE_MAX;
};

/// The table, for R rows and C columns, both 3 or more.
std::vector<OpCase> op_cases(unsigned R, unsigned C);

/// Which arguments have a minibatch, as bits, in each of the ways that a case is tried.
std::vector<unsigned> batch_patterns(const OpCase& op);

/// Adds an op's arguments to a model, with seeded values.
class Arguments {
 public:
  Arguments(const OpCase& op, unsigned batch_pattern, ParameterCollection& model, unsigned seed);
  Expressions in(ComputationGraph& g) const;

  std::vector<Dim> dims;
  std::vector<Parameter> parameters;
};

std::vector<float> random_numbers(size_t count, unsigned seed, float low = -1, float high = 1);

/// Adds a failure to the running test unless they agree to float precision.
void expect_close(const std::vector<float>& actual, const std::vector<double>& expected);

}  // namespace dynet::test
