// The ops that DyNet lacks.

#include <nanobind/stl/pair.h>

#include <dynet_lite/ops.h>

#include "op_binding.h"

namespace dynet::python {
namespace {

template <class Comparison>
Expression compare(X x, const Operand& other) {
  return std::visit([&](const auto& y) { return Comparison()(x, y); }, other.value);
}

Expression choose(X condition, const Operand& yes, const Operand& no) {
  const auto apply = [&](const auto& a, const auto& b) { return where(condition, a, b); };
  return std::visit(apply, yes.value, no.value);
}

Expression attend(X queries, X keys, X values, Size heads, Flag causal, nb::handle mask,
                  float rate) {
  return attention(queries, keys, values, {heads, causal, optional_expression(mask), rate});
}

void bind_formulas(nb::module_& lite) {
  def_ops<X>(lite,
             {{"digamma", digamma, "The derivative of lgamma at each element."},
              {"expm1", expm1, "exp(x) - 1, which keeps its digits near 0."},
              {"gelu", gelu, "x times the normal distribution function of x."},
              {"gelu_tanh", gelu_tanh, "The approximation of gelu by tanh."},
              {"log1p", log1p, "log(1 + x), which keeps its digits near 0."},
              {"softplus", softplus, "log(1 + exp(x)) for each element."}},
             "x"_a);
  def(lite, "leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01F,
      "x where it is positive, and else slope x.");
  def_ops<X, float, float>(lite, {{"clamp", clamp, "Limits each element to a range."}}, "x"_a,
                           "low"_a, "high"_a);
  // Python's own operators must go on comparing identities, for lists and dicts of expressions.
  def_ops<X, const Operand&>(
      lite,
      {{"equal", compare<std::equal_to<>>, "1 where x = y, and else 0."},
       {"not_equal", compare<std::not_equal_to<>>, "1 where x differs from y, and else 0."},
       {"less", compare<std::less<>>, "1 where x < y, and else 0."},
       {"less_equal", compare<std::less_equal<>>, "1 where x <= y, and else 0."},
       {"greater", compare<std::greater<>>, "1 where x > y, and else 0."},
       {"greater_equal", compare<std::greater_equal<>>, "1 where x >= y, and else 0."}},
      "x"_a, "y"_a);
  def(lite, "where", choose, "condition"_a, "yes"_a, "no"_a,
      "`yes` where the condition is not 0, and else `no`.");
}

void bind_axis_ops(nb::module_& lite) {
  def_ops<X, Size>(
      lite,
      {{"logsumexp_keepdim", DYNET_OP(logsumexp_keepdim),
        "log(sum(exp(x))) over an axis, which stays."},
       {"max_keepdim", DYNET_OP(max_keepdim), "The largest value along an axis, which stays."},
       {"min_keepdim", DYNET_OP(min_keepdim), "The smallest value along an axis, which stays."}},
      "x"_a, "axis"_a = 0);
  def_ops<X, const Integers&, Flag>(
      lite,
      {{"mean_keepdim", DYNET_OP(mean_keepdim), "The mean over axes, which stay."},
       {"sum_keepdim", DYNET_OP(sum_keepdim), "The sum over axes, which stay."},
       {"var_keepdim", DYNET_OP(var_keepdim), "The variance over axes, which stay."}},
      "x"_a, "axes"_a, "batch"_a = false);
  def(lite, "pad", pad, "x"_a, "widths"_a, "value"_a = 0.F,
      "Adds (before, after) elements to each axis.");
  def(lite, "matmul", matmul, "a"_a, "b"_a,
      "The product of the first two axes, for each place along the rest.");
  def(lite, "attention", attend, "queries"_a, "keys"_a, "values"_a, "heads"_a = 1,
      "causal"_a = false, "mask"_a = nb::none(), "dropout"_a = 0.F,
      "Scaled dot-product attention over (features, positions).");
  def(
      lite, "avg_pool2d",
      [](X x, Size2d window, Size2d stride, Size2d padding) {
        return avg_pool2d(x, window, stride, padding);
      },
      "x"_a, "window"_a, "stride"_a, "padding"_a = 0, "The mean of each window of an image.");
  def_ops<X, const IndexArgument&>(lite,
                                   {{"cross_entropy", DYNET_INDEX_OP(cross_entropy),
                                     "The cross-entropy of each column for its label."}},
                                   "logits"_a, "labels"_a);
  def_ops<X, const IndexArgument&>(lite,
                                   {{"sparsemax_loss", DYNET_INDEX_OP(sparsemax_loss),
                                     "The loss of sparsemax for a set of labels."}},
                                   "x"_a, "labels"_a);
  def(lite, "binary_cross_entropy_with_logits", binary_cross_entropy_with_logits, "logits"_a,
      "targets"_a, "The cross-entropy of logistic(logits) for the targets.");
}

void bind_choices(nb::module_& lite) {
  def(lite, "argmax_index", argmax_index, "x"_a,
      "The row of each column's largest element, as an index expression.");
  def(
      lite, "to_float", [](X indices) { return to_float(indices); }, "indices"_a,
      "An index expression as floats.");
  def(
      lite, "random_categorical_index",
      [](X logits, const Seed& seed) { return random_categorical_index(logits, noise_seed(seed)); },
      "logits"_a, "seed"_a = nb::none(), "Draws a row of each column, as an index expression.");
  def(
      lite, "gumbel_softmax",
      [](X logits, float temperature, Flag hard, const Seed& seed) {
        return (hard ? straight_through_gumbel_softmax : gumbel_softmax)(logits, temperature,
                                                                         noise_seed(seed));
      },
      "logits"_a, "temperature"_a = 1.F, "hard"_a = false, "seed"_a = nb::none(),
      "A relaxed sample of each column. If `hard`, it is one-hot, with the relaxed gradient.");
}

}  // namespace

void bind_new_ops(nb::module_& lite) {
  bind_formulas(lite);
  bind_axis_ops(lite);
  bind_choices(lite);
}

}  // namespace dynet::python
