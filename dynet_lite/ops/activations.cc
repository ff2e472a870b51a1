#include "dynet_lite/ops/activations.h"

#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

Expression gelu(const Expression& x) { return map<math::Gelu>(x); }
Expression gelu_tanh(const Expression& x) { return map<math::GeluTanh>(x); }
Expression softplus(const Expression& x) { return map<math::Softplus>(x); }
Expression leaky_relu(const Expression& x, float slope) {
  return map<math::LeakyRectify>(x, slope);
}
Expression log1p(const Expression& x) { return map<math::Log1p>(x); }
Expression expm1(const Expression& x) { return map<math::Expm1>(x); }
Expression digamma(const Expression& x) { return map<math::Polygamma>(x, 0.F); }

}  // namespace dynet
