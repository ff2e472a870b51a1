#pragma once

// An elementwise op of your own, which batches and fuses like those built in:
//
//   struct Softplus {
//     static constexpr const char* name = "softplus";
//     static float value(float x) { return std::log1p(std::exp(x)); }
//     static float slope(float x, float /*y*/) { return 1 / (1 + std::exp(-x)); }
//   };
//   Expression y = apply_functor(Softplus{}, x);
//
// devices/functor.h gives the whole form. The functions are called from any thread, perhaps more
// than once for an element, and must neither throw nor keep state. They run on the CPU: on a GPU,
// the arguments are copied there and the result back.

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {
namespace detail {

Expression map(const Functor& functor, Span<Expression> xs, float constant);

template <class F>
Expression map_own([[maybe_unused]] const F& functor, Span<Expression> xs) {
  static_assert(std::is_empty_v<F> || (sizeof(F) == sizeof(float) && std::is_aggregate_v<F>),
                "a functor may have one float member and no other");
  static constexpr FunctorLoops kLoops{scalar_loop<F, FunctorPart::kValue>,
                                       scalar_loop<F, FunctorPart::kSlopeA>,
                                       scalar_loop<F, FunctorPart::kSlopeB>};
  static constexpr Functor kFunctor = describe_functor<F>(0, &kLoops);
  if constexpr (std::is_empty_v<F>) {
    return map(kFunctor, xs, 0.F);
  } else {
    const auto& [constant] = functor;
    static_assert(std::is_same_v<decltype(constant), const float>, "its member must be a float");
    return map(kFunctor, xs, constant);
  }
}

}  // namespace detail

/// functor.value(x), for each element.
template <class F>
Expression apply_functor(const F& functor, const Expression& x) {
  static_assert(!detail::kIsBinary<F>, "this functor takes two arguments");
  return detail::map_own(functor, {&x, 1});
}

/// functor.value(a, b), for each element. The arguments broadcast.
template <class F>
Expression apply_functor(const F& functor, const Expression& a, const Expression& b) {
  static_assert(detail::kIsBinary<F>, "this functor takes one argument");
  return detail::map_own(functor, {a, b});
}

}  // namespace dynet
