#include "dynet_lite/ops/elementwise.h"

#include "dynet_lite/engine/building.h"
#include "dynet_lite/functor.h"
#include "dynet_lite/nodes/elementwise.h"
#include "dynet_lite/nodes/rearrange.h"

namespace dynet {

using namespace detail;

namespace {

Expression step_function(const char* name, const Expression& x, GradientMode gradient_mode) {
  const Expression y = map(name, name, x);
  return gradient_mode == straight_through_gradient ? y : nobackprop(y);
}

}  // namespace

Expression detail::map(const char* name, const char* functor, const Expression& x, float constant) {
  return add<MapOp>(name, {&x, 1}, functor, constant);
}

Expression detail::map(const char* name, const char* functor, const Expression& a,
                       const Expression& b, float constant) {
  return add<MapOp>(name, {a, b}, functor, constant);
}

Expression detail::map(const Functor& functor, Span<Expression> xs, float constant) {
  return add<MapOp>(functor.name, xs, &functor, constant);
}

Expression round(const Expression& x, GradientMode gradient_mode) {
  return step_function("round", x, gradient_mode);
}
Expression floor(const Expression& x, GradientMode gradient_mode) {
  return step_function("floor", x, gradient_mode);
}
Expression ceil(const Expression& x, GradientMode gradient_mode) {
  return step_function("ceil", x, gradient_mode);
}

Expression nobackprop(const Expression& x) { return add<StopGradientOp>("nobackprop", {x}); }

}  // namespace dynet
