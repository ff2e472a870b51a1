#include "dynet_lite/ops/products.h"

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/products.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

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
  const auto& op = tape.op(x.i).as<MemberWeightsOp>();
  return Perturbed{{x.pg, tape.arguments(x.i)[0]}, op.part};
}

bool is_column(const Dim& dim, unsigned rows) { return dim.size() == rows && dim.rows() == rows; }

Expression multiply_add(const Expression& w, const Expression& x, const Expression* addend);

/// Whether x is an input for each pair, or the rows of a table that such an input names.
bool is_by_pair(const Expression& x) {
  const Tape& tape = x.workspace->tape;
  const bool is_rows = tape.op(x.i).is<LookupOp>();
  const auto* input =
      dynamic_cast<const MemberInputOp*>(&tape.op(is_rows ? tape.arguments(x.i)[0] : x.i));
  return input != nullptr && input->is_by_pair();
}

/// With stored weights, and a stored bias of one column if there is one.
Expression multiply_stored(const Expression& w, const Expression& x, const Expression* bias) {
  if (w.dim().bd > 1 || x.dim().size() != x.dim().rows() || !is_by_pair(x))
    return multiply_add(w, x, bias);
  if (bias == nullptr) return add<PairedAffineOp>({w, x}, identity_of(w), NodeIdentity{0});
  return add<PairedAffineOp>({w, x, *bias}, identity_of(w), identity_of(*bias));
}

/// The product with the stored weights is an ordinary node, which all members share if they share
/// x.
Expression multiply_perturbed(const Perturbed& w, const Expression& x, const Expression* addend) {
  const auto offset = [&](const Expression& base, uint64_t bias_first) {
    return add<PerturbedProductOp>({base, x}, w.part.first, w.part.rank, bias_first);
  };
  if (addend == nullptr)
    return offset(multiply_stored(w.stored, x, nullptr), PerturbedProductOp::kNoBias);
  const std::optional<Perturbed> bias = as_perturbed(*addend);
  if (bias && bias->part.rank == 0 && is_column(addend->dim(), w.stored.dim().rows())) {
    return offset(multiply_stored(w.stored, x, &bias->stored), bias->part.first);
  }
  return multiply_perturbed(w, x, nullptr) + *addend;
}

/// W * x, plus the addend if there is one.
Expression multiply_add(const Expression& w, const Expression& x, const Expression* addend) {
  const Shape& weight = *op_of(w).shape;
  const Dim result = product_dim(weight.dim, op_of(x).dim());
  const Op* bias = addend != nullptr ? &op_of(*addend) : nullptr;
  if (bias != nullptr) {
    const Dim& dim = bias->dim();
    const bool fits = same_axes(dim, result) || is_column(dim.single_batch(), result.rows());
    if (!fits || (dim.bd != result.bd && dim.bd != 1 && result.bd != 1)) {
      refuse("W ", weight.dim, " times x ", x.dim(), " is ", result,
             ", but the bias and the other products make ", dim,
             "; give all terms one shape, or make the bias one column");
    }
  }
  if (const std::optional<Perturbed> perturbed = as_perturbed(w))
    return multiply_perturbed(*perturbed, x, addend);

  Expression product;
  if (weight.dim.bd > 1 || weight.varies) {
    product = add<BatchedProductOp>({w, x});
  } else if (bias != nullptr && bias->is_parameter() && is_column(bias->dim(), result.rows())) {
    return add<AffineOp>({w, x, *addend}, identity_of(w), identity_of(*addend));
  } else if (bias != nullptr && same_axes(bias->dim(), result) && bias->dim().bd == result.bd) {
    return add<AffineOp>({w, x, *addend}, identity_of(w), NodeIdentity{0});
  } else {
    product = add<AffineOp>({w, x}, identity_of(w), NodeIdentity{0});
  }
  return bias != nullptr ? product + *addend : product;
}

// One node for each product, with the deepest x last. The others, such as the input projections of
// a recurrent net, can then run for all time steps at once.
Expression affine(Span<Expression> xs) {
  check(xs.size() % 2 == 1, "there are ", xs.size(),
        " arguments; give a bias, then pairs of W and x");
  const auto depth = [&](size_t i) { return graph_of(xs[i]).workspace().tape.node(xs[i].i).depth; };
  size_t deepest = 0;
  for (size_t i = 2; i < xs.size(); i += 2) {
    if (deepest == 0 || depth(i) >= depth(deepest)) deepest = i;
  }
  Expression sum = xs[0];
  for (size_t i = 2; i < xs.size(); i += 2) {
    if (i != deepest) sum = multiply_add(xs[i - 1], xs[i], &sum);
  }
  if (deepest == 0) return sum;
  sum = multiply_add(xs[deepest - 1], xs[deepest], &sum);
  const Dim& dim = sum.workspace->tape.op(sum.i).dim();
  return dim.nd > 1 && dim.cols() == 1 ? add<TruncateOp>(sum) : sum;
}

void pull_back_product(Pullback& at) {
  const Expression w = at.x(0);
  if (at.wants(0) && w.dim().bd == 1) at.give_outer_product(0, at.dy, at.x(1));
  if (at.wants(0) && w.dim().bd > 1) at.give(0, at.dy * transpose(at.x(1)));
  if (at.wants(1)) at.give(1, at.transposed(w) * at.dy);
}

}  // namespace

Expression operator*(const Expression& a, const Expression& b) {
  return compose(a, [&] { return multiply_add(a, b, nullptr); });
}

Expression affine_transform(const std::initializer_list<Expression>& xs) {
  return compose(xs, [&] { return affine(xs); });
}

Expression affine_transform(const std::vector<Expression>& xs) {
  return compose(xs, [&] { return affine(xs); });
}

void detail::pull_back(const AffineOp& op, Pullback& at) {
  pull_back_product(at);
  if (op.arity() == 3 && at.wants(2)) at.give(2, at.dy);
}

void detail::pull_back(const BatchedProductOp& /*op*/, Pullback& at) { pull_back_product(at); }

// Argument 0 has the product with the stored weights, and so takes the gradient of the members'.
void detail::pull_back(const PerturbedProductOp& /*op*/, Pullback& at) {
  if (at.wants(0)) at.give(0, at.dy);
  if (!at.wants(1)) return;
  const Expression stored(at.y.pg, at.y.workspace->tape.arguments(at.x(0).i)[0]);
  const Expression members(at.y.pg, stored.i + 1);
  at.give(1, at.transposed(members) * at.dy - at.transposed(stored) * at.dy);
}

}  // namespace dynet
