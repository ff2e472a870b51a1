// DyNet's ops, under the names and with the defaults of its Python module.

#include "op_binding.h"

namespace dynet::python {
namespace {

GradientMode gradient_mode(const std::string& name) {
  if (name == "zero_gradient") return zero_gradient;
  if (name == "straight_through_gradient") return straight_through_gradient;
  throw std::invalid_argument("there is no gradient mode '" + name +
                              "'; use 'zero_gradient' or 'straight_through_gradient'");
}

template <Expression (*kOp)(X, GradientMode)>
Expression step_function(X x, const std::string& mode) {
  return kOp(x, gradient_mode(mode));
}

void bind_elementwise(nb::module_& dynet) {
  def_ops<X>(dynet,
             {{"abs", abs, "|x| for each element."},
              {"acos", acos, "The inverse cosine of each element."},
              {"acosh", acosh, "The inverse hyperbolic cosine of each element."},
              {"asin", asin, "The inverse sine of each element."},
              {"asinh", asinh, "The inverse hyperbolic sine of each element."},
              {"atan", atan, "The inverse tangent of each element."},
              {"atanh", atanh, "The inverse hyperbolic tangent of each element."},
              {"cos", cos, "The cosine of each element."},
              {"cosh", cosh, "The hyperbolic cosine of each element."},
              {"cube", cube, "The cube of each element."},
              {"erf", erf, "The error function of each element."},
              {"exp", exp, "e to the power of each element."},
              {"flip_gradient", flip_gradient, "x, with its gradient negated."},
              {"lgamma", lgamma, "The logarithm of the gamma function of each element."},
              {"log", log, "The natural logarithm of each element."},
              {"log_sigmoid", log_sigmoid, "log(logistic(x)) for each element."},
              {"logistic", logistic, "1 / (1 + exp(-x)) for each element."},
              {"nobackprop", nobackprop, "x, through which no gradient flows."},
              {"rectify", rectify, "max(x, 0) for each element."},
              {"selu", selu, "The scaled exponential linear unit of each element."},
              {"sin", sin, "The sine of each element."},
              {"sinh", sinh, "The hyperbolic sine of each element."},
              {"softsign", softsign, "x / (1 + |x|) for each element."},
              {"sqrt", sqrt, "The square root of each element."},
              {"square", square, "The square of each element."},
              {"tan", tan, "The tangent of each element."},
              {"tanh", tanh, "The hyperbolic tangent of each element."}},
             "x"_a);
  def(dynet, "elu", elu, "x"_a, "alpha"_a = 1.F,
      "x where it is positive, else alpha (exp(x) - 1).");
  def(dynet, "silu", silu, "x"_a, "beta"_a = 1.F, "x logistic(beta x) for each element.");
  def(dynet, "scale_gradient", scale_gradient, "x"_a, "lambd"_a = 1.F,
      "x, with its gradient times `lambd`.");
  def_ops<X, const std::string&>(
      dynet,
      {{"argmax", step_function<argmax>, "A 1 at the largest element of each column, and else 0."},
       {"ceil", step_function<ceil>, "Each element, rounded up."},
       {"floor", step_function<floor>, "Each element, rounded down."},
       {"round", step_function<round>, "Each element, rounded to the nearest integer."}},
      "x"_a, "gradient_mode"_a);
  def_ops<X, const Operand&>(
      dynet,
      {{"bmax", DYNET_OPERAND_OP(max), "The larger of each pair of elements."},
       {"bmin", DYNET_OPERAND_OP(min), "The smaller of each pair of elements."},
       {"pow", DYNET_OPERAND_OP(pow), "Each element of x to the power y."}},
      "x"_a, "y"_a);
  def_ops<X, X>(dynet,
                {{"cdiv", cdiv, "The quotient of each pair of elements. Axes of 1 broadcast."},
                 {"cmult", cmult, "The product of each pair of elements. Axes of 1 broadcast."},
                 {"colwise_add", colwise_add, "Adds the vector y to each column of x."}},
                "x"_a, "y"_a);
}

void bind_noise_ops(nb::module_& dynet) {
  def_ops<X, float>(dynet, {{"noise", DYNET_OP(noise), "x plus normal noise."}}, "x"_a, "stddev"_a);
  def_ops<X, float>(dynet,
                    {{"dropout", DYNET_OP(dropout),
                      "Zeroes each element with probability p, and scales the rest."},
                     {"dropout_batch", DYNET_OP(dropout_batch), "Dropout of whole examples."},
                     {"block_dropout", DYNET_OP(block_dropout), "Dropout of the whole tensor."}},
                    "x"_a, "p"_a);
  def_ops<X, Size, float>(
      dynet, {{"dropout_dim", DYNET_OP(dropout_dim), "Dropout with one mask all along axis d."}},
      "x"_a, "d"_a, "p"_a);
}

void bind_products(nb::module_& dynet) {
  def_ops<X>(dynet,
             {{"inverse", inverse, "The inverse of a square matrix."},
              {"logdet", logdet, "The logarithm of the determinant."},
              {"l2_norm", l2_norm, "The Euclidean norm."},
              {"squared_norm", squared_norm, "The sum of the squares."}},
             "x"_a);
  def_ops<X, X>(
      dynet,
      {{"contract3d_1d", contract3d_1d, "Sums x[i, j, k] y[k] over k."},
       {"dot_product", dot_product, "The sum of the products of the elements."},
       {"filter1d_narrow", filter1d_narrow, "Slides the filters y along the columns of x."},
       {"trace_of_product", trace_of_product, "The trace of x times the transpose of y."}},
      "x"_a, "y"_a);
  def_ops<X, X>(dynet,
                {{"circ_conv", circ_conv, "The circular convolution of two vectors."},
                 {"circ_corr", circ_corr, "The circular correlation of two vectors."}},
                "u"_a, "v"_a);
  def_ops<X, X, X>(dynet, {{"contract3d_1d_bias", contract3d_1d, "contract3d_1d(x, y) + b."}},
                   "x"_a, "y"_a, "b"_a);
  def_ops<X, X, X>(
      dynet, {{"contract3d_1d_1d", contract3d_1d_1d, "Sums x[i, j, k] y[k] z[j] over j and k."}},
      "x"_a, "y"_a, "z"_a);
  def_ops<X, X, X, X>(
      dynet, {{"contract3d_1d_1d_bias", contract3d_1d_1d, "contract3d_1d_1d(x, y, z) + b."}}, "x"_a,
      "y"_a, "z"_a, "b"_a);
  def_ops<const Expressions&>(dynet,
                              {{"affine_transform", affine_transform,
                                "b + W1 x1 + W2 x2 and so on, for [b, W1, x1, W2, x2, ...]."}},
                              "exprs"_a);
  def_ops<X, X, X>(
      dynet, {{"layer_norm", layer_norm, "x standardised over its elements, times g, plus b."}},
      "x"_a, "g"_a, "b"_a);
  def(dynet, "weight_norm", weight_norm, "w"_a, "g"_a, "w, scaled to the norm g.");

  const auto valid = "is_valid"_a = true;
  def_ops<X, X, const Integers&, Flag>(
      dynet,
      {{"conv2d", DYNET_OP(conv2d),
        "Slides filters (H, W, in, out) over an image (rows, columns, in)."}},
      "x"_a, "f"_a, "stride"_a, valid);
  def_ops<X, X, X, const Integers&, Flag>(
      dynet, {{"conv2d_bias", DYNET_OP(conv2d), "conv2d, plus a bias for each feature."}}, "x"_a,
      "f"_a, "b"_a, "stride"_a, valid);
  def_ops<X, const Integers&, const Integers&, Flag>(
      dynet,
      {{"maxpooling2d", DYNET_OP(maxpooling2d), "The largest value in each window of an image."}},
      "x"_a, "ksize"_a, "stride"_a, valid);
}

Expression sum_over(X x, const Integers& axes, Flag batch, Size /*count*/) {
  return sum_dim(x, axes, batch);
}

void bind_reductions(nb::module_& dynet) {
  def_ops<X>(dynet,
             {{"mean_batches", mean_batches, "The mean over the minibatch."},
              {"mean_elems", mean_elems, "The mean of each example's elements."},
              {"std_batches", std_batches, "The standard deviation over the minibatch."},
              {"std_elems", std_elems, "The standard deviation of each example's elements."},
              {"sum_batches", sum_batches, "The sum over the minibatch."},
              {"sum_elems", sum_elems, "The sum of each example's elements."}},
             "x"_a);
  def_ops<X, Size>(dynet,
                   {{"cumsum", DYNET_OP(cumsum), "The running sums along axis d."},
                    {"logsumexp_dim", DYNET_OP(logsumexp_dim), "log(sum(exp(x))) over axis d."},
                    {"max_dim", DYNET_OP(max_dim), "The largest value along axis d."},
                    {"min_dim", DYNET_OP(min_dim), "The smallest value along axis d."},
                    {"softmax", DYNET_OP(softmax), "The softmax along axis d."}},
                   "x"_a, "d"_a = 0);
  def_ops<X, Size>(dynet,
                   {{"moment_batches", DYNET_OP(moment_batches),
                     "The mean of x to the power r over the minibatch."},
                    {"moment_elems", DYNET_OP(moment_elems),
                     "The mean of each example's elements to the power r."}},
                   "x"_a, "r"_a);
  def(dynet, "sum_dim", sum_over, "x"_a, "d"_a, "b"_a = false, "n"_a = 0,
      "The sum over the axes d, and over the minibatch if b. It has no use for n.");
  def_ops<X, const Integers&, Flag, Size>(
      dynet,
      {{"mean_dim", DYNET_OP(mean_dim),
        "The mean over the axes d, and the minibatch if b, of n values if given."},
       {"std_dim", DYNET_OP(std_dim),
        "The deviation over the axes d, and the minibatch if b, of n values if given."}},
      "x"_a, "d"_a, "b"_a, "n"_a = 0);
  def_ops<X, const Integers&, Size, Flag, Size>(
      dynet, {{"moment_dim", DYNET_OP(moment_dim), "mean_dim of x to the power r."}}, "x"_a, "d"_a,
      "r"_a, "b"_a, "n"_a = 0);
  def_ops<const Expressions&>(
      dynet,
      {{"average", average, "The mean of several expressions."},
       {"emax", max, "The largest of several expressions, for each element."},
       {"esum", sum, "The sum of several expressions."},
       {"logsumexp", logsumexp, "log(sum(exp(x))) over several expressions."}},
      "xs"_a);
  def_ops<X, Size>(
      dynet, {{"fold_rows", DYNET_OP(fold_rows), "The sum of each `nrows` consecutive rows."}},
      "x"_a, "nrows"_a = 2);
  def_ops<X, Size>(dynet,
                   {{"kmh_ngram", DYNET_OP(kmh_ngram), "The sum of each v consecutive columns."}},
                   "x"_a, "v"_a);
  def_ops<X, Size, Size>(dynet,
                         {{"kmax_pooling", DYNET_OP(kmax_pooling),
                           "The k largest values along axis d, in their order."}},
                         "x"_a, "k"_a, "d"_a = 1);
}

Expression restricted_log_softmax(X x, nb::handle rows) {
  return rows.is_none() ? log_softmax(x) : log_softmax(x, to_integers(rows).values);
}

void bind_losses(nb::module_& dynet) {
  using Labels = const IndexArgument&;
  def(dynet, "log_softmax", restricted_log_softmax, "x"_a, "restrict"_a = nb::none(),
      "The logarithm of the softmax of each column, over only the rows `restrict` if given.");
  def(dynet, "sparsemax", sparsemax, "x"_a, "The nearest distribution to each column.");
  def_ops<X, X>(
      dynet,
      {{"binary_log_loss", binary_log_loss, "The cross-entropy of probabilities x for targets y."},
       {"constrained_softmax", constrained_softmax, "A softmax whose elements are at most y."},
       {"l1_distance", l1_distance, "The sum of |x - y|."},
       {"squared_distance", squared_distance, "The sum of the squares of x - y."}},
      "x"_a, "y"_a);
  def(dynet, "huber_distance", huber_distance, "x"_a, "y"_a, "c"_a = 1.345F,
      "A distance that is quadratic up to c, and linear beyond.");
  def(dynet, "pairwise_rank_loss", pairwise_rank_loss, "x"_a, "y"_a, "m"_a = 1.F,
      "max(0, m - x + y).");
  def_ops<X, Labels>(dynet,
                     {{"poisson_loss", DYNET_INDEX_OP(poisson_loss),
                       "Minus the log likelihood of a Poisson count x."}},
                     "log_lambda"_a, "x"_a);
  def_ops<X, Labels>(dynet,
                     {{"pickneglogsoftmax", DYNET_INDEX_OP(pickneglogsoftmax),
                       "The cross-entropy of scores x for a label."}},
                     "x"_a, "v"_a);
  def_ops<X, Labels>(dynet,
                     {{"pickneglogsoftmax_batch", DYNET_INDEX_OP(pickneglogsoftmax),
                       "The cross-entropy of each example for its label."}},
                     "x"_a, "vs"_a);
  def_ops<X, Labels, float>(
      dynet, {{"hinge", DYNET_INDEX_OP(hinge), "The hinge loss of scores x for a label."}}, "x"_a,
      "v"_a, "m"_a = 1.F);
  def_ops<X, Labels, float>(
      dynet,
      {{"hinge_batch", DYNET_INDEX_OP(hinge), "The hinge loss of each example for its label."}},
      "x"_a, "vs"_a, "m"_a = 1.F);
  def_ops<X, Labels, Size, float>(
      dynet, {{"hinge_dim", DYNET_INDEX_OP(hinge_dim), "The hinge loss along axis d of a matrix."}},
      "x"_a, "v"_a, "d"_a = 0, "m"_a = 1.F);
}

Expression select_strided(X x, const nb::iterable& steps, const nb::iterable& begins,
                          const nb::iterable& ends) {
  const auto whole = [](const nb::iterable& numbers) {
    std::vector<int> integers;
    for (const nb::handle number : numbers) integers.push_back(static_cast<int>(nb::int_(number)));
    return integers;
  };
  return strided_select(x, whole(steps), whole(begins), whole(ends));
}

void bind_shaping(nb::module_& dynet) {
  using Positions = const IndexArgument&;
  def_ops<X, Positions, Size>(dynet,
                              {{"pick", DYNET_INDEX_OP(pick), "The slice at an index of an axis."}},
                              "e"_a, "index"_a = 0, "dim"_a = 0);
  def_ops<X, Positions, Size>(
      dynet, {{"pick_batch", DYNET_INDEX_OP(pick), "Each example's slice at its own index."}},
      "e"_a, "indices"_a, "dim"_a = 0);
  def_ops<X, Positions>(dynet, {{"select_rows", DYNET_INDEX_OP(select_rows), "The listed rows."}},
                        "x"_a, "rs"_a);
  def_ops<X, Positions>(
      dynet, {{"select_cols", DYNET_INDEX_OP(select_cols), "The listed columns."}}, "x"_a, "cs"_a);
  def_ops<X, Positions>(
      dynet, {{"pick_batch_elem", DYNET_INDEX_OP(pick_batch_elem), "One example."}}, "x"_a, "v"_a);
  def_ops<X, Positions>(
      dynet, {{"pick_batch_elems", DYNET_INDEX_OP(pick_batch_elems), "The listed examples."}},
      "x"_a, "vs"_a);
  def_ops<X, Size, Size, Size>(
      dynet, {{"pick_range", DYNET_OP(pick_range), "The slices from s to before e along axis d."}},
      "x"_a, "s"_a, "e"_a, "d"_a = 0);
  def_ops<X, Size, Size>(dynet,
                         {{"pickrange", DYNET_OP(pickrange), "The rows from s to before e."}},
                         "x"_a, "s"_a, "e"_a);
  def(dynet, "strided_select", select_strided, "x"_a, "strides"_a, "range_from"_a, "range_to"_a,
      "A slice of each axis, and then of the minibatch.");
  def(
      dynet, "reshape",
      [](X x, const Dim& dim, Size batch) { return reshape(x, with_batch(dim, batch)); }, "x"_a,
      "d"_a, "batch_size"_a = 1, "The same elements, in column-major order, in another shape.");
  def_ops<X, const Integers&>(
      dynet, {{"transpose", DYNET_OP(transpose), "x with its axes in the order `dims`."}}, "x"_a,
      "dims"_a = std::vector{1, 0});
  def_ops<const Expressions&, Size>(
      dynet, {{"concatenate", DYNET_OP(concatenate), "Joins expressions along axis d."}}, "xs"_a,
      "d"_a = 0);
  def_ops<const Expressions&>(
      dynet,
      {{"concatenate_cols", concatenate_cols, "Joins expressions as columns."},
       {"concatenate_to_batch", concatenate_to_batch, "Joins expressions as a minibatch."}},
      "xs"_a);
  def_ops<X, DeviceName>(dynet,
                         {{"to_device", DYNET_OP(to_device), "A copy of e on another device."}},
                         "e"_a, "device_str"_a);
}

void bind_lstm_ops(nb::module_& dynet) {
  const auto def_gates = [&](const char* name, auto op, const char* doc, const auto&... masks) {
    def(dynet, name, op, "x_t"_a, "h_tm1"_a, "Wx"_a, "Wh"_a, "b"_a, masks...,
        "weightnoise_std"_a = 0.F, doc);
  };
  def_gates("vanilla_lstm_gates", vanilla_lstm_gates, "The four gates of an LSTM's step.");
  def_gates("vanilla_lstm_gates_concat", vanilla_lstm_gates_concat,
            "The gates, for an input in parts.");
  def_gates("vanilla_lstm_gates_dropout", vanilla_lstm_gates_dropout,
            "The gates, with dropout masks.", "dropout_mask_x"_a, "dropout_mask_h"_a);
  def_gates("vanilla_lstm_gates_dropout_concat", vanilla_lstm_gates_dropout_concat,
            "The gates, for an input in parts, with dropout masks.", "dropout_mask_x"_a,
            "dropout_mask_h"_a);
  def(dynet, "vanilla_lstm_c", vanilla_lstm_c, "c_tm1"_a, "gates_t"_a,
      "An LSTM's next cell state.");
  def(dynet, "vanilla_lstm_h", vanilla_lstm_h, "c_t"_a, "gates_t"_a,
      "An LSTM's next hidden state.");
}

}  // namespace

void bind_ops(nb::module_& dynet) {
  bind_elementwise(dynet);
  bind_noise_ops(dynet);
  bind_products(dynet);
  bind_reductions(dynet);
  bind_losses(dynet);
  bind_shaping(dynet);
  bind_lstm_ops(dynet);
}

}  // namespace dynet::python
