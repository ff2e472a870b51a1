#include "dynet_lite/ops/products.h"

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet {

using namespace detail;

namespace {

/// A parameter under a population, taken apart.
struct Perturbed {
  Expression stored;
  PerturbedPart part;
};

std::optional<Perturbed> as_perturbed(const Expression& x) {
  const Tape& tape = x.workspace->tape;
  if (tape.op(x.i).kind != Op::Kind::kOnDemand) return std::nullopt;
  const auto& op = static_cast<const MemberWeightsOp&>(tape.op(x.i));
  return Perturbed{{x.pg, tape.arguments(x.i)[0]}, op.weights()};
}

bool is_column(const Dim& dim, unsigned rows) { return dim.size() == rows && dim.rows() == rows; }

Expression multiply_add(const char* name, const Expression& w, const Expression& x,
                        const Expression* addend);

/// The product with the stored weights is an ordinary node, which all members share if they share
/// x.
Expression multiply_perturbed(const char* name, const Perturbed& w, const Expression& x,
                              const Expression* addend) {
  const auto offset = [&](const Expression& base, uint64_t bias_first) {
    return add<PerturbedProductOp>(name, {base, x}, w.part.first, w.part.rank, bias_first);
  };
  if (addend == nullptr)
    return offset(multiply_add(name, w.stored, x, nullptr), PerturbedProductOp::kNoBias);
  const std::optional<Perturbed> bias = as_perturbed(*addend);
  if (bias && bias->part.rank == 0 && is_column(addend->dim(), w.stored.dim().rows())) {
    return offset(multiply_add(name, w.stored, x, &bias->stored), bias->part.first);
  }
  return map(name, "add", multiply_perturbed(name, w, x, nullptr), *addend);
}

/// W * x, plus the addend if there is one.
Expression multiply_add(const char* name, const Expression& w, const Expression& x,
                        const Expression* addend) {
  const Shape& weight = *op_of(name, w).shape;
  const Dim result = product_dim(name, weight.dim, dim_of(name, x));
  const Op* bias = addend != nullptr ? &op_of(name, *addend) : nullptr;
  if (bias != nullptr) {
    const Dim& dim = bias->dim();
    const bool fits = same_axes(dim, result) || is_column(dim.single_batch(), result.rows());
    if (!fits || (dim.bd != result.bd && dim.bd != 1 && result.bd != 1)) {
      fail(name, ": W ", weight.dim, " times x ", x.dim(), " is ", result,
           ", but the bias and the other products make ", dim,
           "; give all terms one shape, or make the bias one column");
    }
  }
  if (const std::optional<Perturbed> perturbed = as_perturbed(w))
    return multiply_perturbed(name, *perturbed, x, addend);

  Expression product;
  if (weight.dim.bd > 1 || weight.varies) {
    product = add<BatchedProductOp>(name, {w, x});
  } else if (bias != nullptr && bias->is_parameter() && is_column(bias->dim(), result.rows())) {
    return add<AffineOp>(name, {w, x, *addend}, identity_of(name, w), identity_of(name, *addend));
  } else if (bias != nullptr && same_axes(bias->dim(), result) && bias->dim().bd == result.bd) {
    return add<AffineOp>(name, {w, x, *addend}, identity_of(name, w), NodeIdentity{0});
  } else {
    product = add<AffineOp>(name, {w, x}, identity_of(name, w), NodeIdentity{0});
  }
  return bias != nullptr ? map(name, "add", product, *addend) : product;
}

}  // namespace

Expression detail::product(const char* name, const Expression& a, const Expression& b) {
  return multiply_add(name, a, b, nullptr);
}

// One node for each product, with the deepest x last. The others, such as the input projections of
// a recurrent net, can then run for all time steps at once.
Expression detail::affine(const char* name, Span<Expression> xs) {
  require(xs.size() % 2 == 1, name, ": there are ", xs.size(),
          " arguments; give a bias, then pairs of W and x");
  const auto depth = [&](size_t i) { return workspace_of(name, xs[i]).tape.node(xs[i].i).depth; };
  size_t deepest = 0;
  for (size_t i = 2; i < xs.size(); i += 2) {
    if (deepest == 0 || depth(i) >= depth(deepest)) deepest = i;
  }
  workspace_of(name, xs[0]);
  Expression sum = xs[0];
  for (size_t i = 2; i < xs.size(); i += 2) {
    if (i != deepest) sum = multiply_add(name, xs[i - 1], xs[i], &sum);
  }
  if (deepest == 0) return sum;
  sum = multiply_add(name, xs[deepest - 1], xs[deepest], &sum);
  const Dim& dim = sum.workspace->tape.op(sum.i).dim();
  return dim.nd > 1 && dim.cols() == 1 ? add<TruncateOp>(name, {sum}) : sum;
}

Expression operator*(const Expression& a, const Expression& b) {
  return multiply_add("operator*", a, b, nullptr);
}

Expression affine_transform(const std::initializer_list<Expression>& xs) {
  return affine("affine_transform", xs);
}

Expression affine_transform(const std::vector<Expression>& xs) {
  return affine("affine_transform", xs);
}

}  // namespace dynet
