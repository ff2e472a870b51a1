#pragma once

#include <vector>

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {
namespace detail {

/// Applies a functor, for the function of that name. Only one that has a constant uses it.
Expression map(const Functor& functor, Span<Expression> xs, float constant, const char* function);

/// A functor from outside the library.
struct OwnFunctor : Functor {
  const char* name;
  /// Null if it has none.
  Expression (*slope_expression)(float constant, const std::vector<Expression>& xs,
                                 const Expression& y, unsigned i);
};

template <class F, class = void>
inline constexpr decltype(OwnFunctor::slope_expression) kSlopeExpression = nullptr;
template <class F>
inline constexpr decltype(OwnFunctor::slope_expression)
    kSlopeExpression<F, std::void_t<decltype(&F::slope_expression)>> =
        [](float constant, const std::vector<Expression>& xs, const Expression& y, unsigned i) {
          return make_functor<F>(constant).slope_expression(xs, y, i);
        };

template <class F>
Expression map_own([[maybe_unused]] const F& functor, Span<Expression> xs) {
  static_assert(std::is_empty_v<F> || (sizeof(F) == sizeof(float) && std::is_aggregate_v<F>),
                "a functor may have one float member and no other");
  static constexpr FunctorLoops kLoops{scalar_loop<F, FunctorPart::kValue>,
                                       scalar_loop<F, FunctorPart::kSlopeA>,
                                       scalar_loop<F, FunctorPart::kSlopeB>};
  static const OwnFunctor kFunctor{describe_functor<F>(0, &kLoops), F::name, kSlopeExpression<F>};
  if constexpr (std::is_empty_v<F>) {
    return map(kFunctor, xs, 0.F, F::name);
  } else {
    const auto& [constant] = functor;
    static_assert(std::is_same_v<decltype(constant), const float>, "its member must be a float");
    return map(kFunctor, xs, constant, F::name);
  }
}

}  // namespace detail

/// functor.value(x) for each element, in the shape of x.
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
