#include "dynet_lite/ops/gamma.h"

#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

Expression random_gamma(const Expression& concentration, const std::optional<NoiseSeed>& seed) {
  return compose(concentration, [&] {
    const Expression draw = add_draw(*concentration.pg, Distribution::uniform(0, 1), seed);
    return add<GammaOp>({concentration, draw}, GammaOp::Result::kSample);
  });
}

Expression random_beta(const Expression& a, const Expression& b,
                       const std::optional<NoiseSeed>& seed) {
  return compose(a, [&] {
    const Dim dim = broadcast_dim(a.dim(), op_of(b).dim());
    const Expression draw = add_draw(*a.pg, Distribution::uniform(0, 1), seed);
    return add<GammaOp>({broadcast_to(a, dim), draw, broadcast_to(b, dim)},
                        GammaOp::Result::kSample);
  });
}

void detail::pull_back(const GammaOp& op, Pullback& at) {
  op.check_differentiable();
  const std::vector<Expression> xs = at.arguments();
  if (at.wants(0)) at.give(0, cmult(at.dy, add<GammaOp>(xs, GammaOp::Result::kSlopeA)));
  if (op.arity() == 3 && at.wants(2))
    at.give(2, cmult(at.dy, add<GammaOp>(xs, GammaOp::Result::kSlopeB)));
}

}  // namespace dynet
