#pragma once

// A built-in functor has the form that functor.h gives, and is a template on the number type T,
// which is a float or a SIMD vector. A function that takes floats in place of T runs lane by lane.
// A slope takes each argument that it does not need as Unread.

#include <cstddef>
#include <type_traits>

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/functors/activations.h"
#include "dynet_lite/devices/functors/arithmetic.h"
#include "dynet_lite/devices/functors/losses.h"
#include "dynet_lite/devices/functors/masks.h"
#include "dynet_lite/devices/functors/powers.h"
#include "dynet_lite/devices/functors/rounding.h"
#include "dynet_lite/devices/functors/special.h"
#include "dynet_lite/devices/functors/trigonometry.h"

namespace dynet::math {

template <template <class> class... Functors>
struct FunctorList {
  /// The position of F in the list, or the length of the list if F is not in it.
  template <template <class> class F>
  static constexpr size_t index_of() {
    size_t index = 0;
    static_cast<void>(((std::is_same_v<F<float>, Functors<float>> || (++index, false)) || ...));
    return index;
  }
  static constexpr size_t kSize = sizeof...(Functors);
};

/// Every device compiles these, and finds one by its position.
using BuiltInFunctors =
    FunctorList<Abs, Acos, Acosh, Add, Asin, Asinh, Atan, Atanh, BinaryLogLoss, Ceil, Cos, Cosh,
                Cube, DecreaseBy, Divide, DivideBy, Elu, Equal, Erf, Exp, Expm1, Floor, Gelu,
                GeluTanh, Huber, IndexValue, IntegerPower, LeakyRectify, Less, LessOrEqual, Lgamma,
                Log, Log1p, LogSigmoid, Logistic, LogitLoss, Masked, Maximum, Minimum, Multiply,
                Negate, NormalCdf, PoissonLoss, Polygamma, PortableTanh, Pow, PowerOfTwo, Rectify,
                Round, SafeSqrt, Scale, ScaleGradient, Shift, Silu, Sin, Sinh, Softplus, Softsign,
                Sqrt, Square, StraightThrough, StrongProduct, Subtract, SubtractFrom, Tan, Tanh,
                TanhGradient, ValidChoice>;

}  // namespace dynet::math

namespace dynet::detail {

template <class X>
inline constexpr bool kIsRead = !std::is_same_v<X, math::Unread>;

template <class X, class Y>
constexpr SlopeReads reads_of(float (* /*slope*/)(X, Y)) {
  return {kIsRead<X>, false, kIsRead<Y>};
}
template <class A, class B, class Y>
constexpr SlopeReads reads_of(float (* /*slope*/)(A, B, Y)) {
  return {kIsRead<A>, kIsRead<B>, kIsRead<Y>};
}
template <class F, class... Arguments>
constexpr SlopeReads reads_of(float (F::* /*slope*/)(Arguments...) const) {
  return reads_of(static_cast<float (*)(Arguments...)>(nullptr));
}

template <class F>
constexpr Functor describe_built_in(size_t index) {
  if constexpr (kIsBinary<F>) {
    return describe_functor<F>(index, nullptr, reads_of(&F::slope_a), reads_of(&F::slope_b));
  } else {
    return describe_functor<F>(index, nullptr, reads_of(&F::slope));
  }
}

/// A built-in functor as data.
template <template <class> class F>
const Functor& functor_of() {
  constexpr size_t kIndex = math::BuiltInFunctors::index_of<F>();
  static_assert(kIndex < math::BuiltInFunctors::kSize, "add the functor to BuiltInFunctors");
  static constexpr Functor kFunctor = describe_built_in<F<float>>(kIndex);
  return kFunctor;
}

}  // namespace dynet::detail
