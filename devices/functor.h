#pragma once

// An elementwise op is a struct with a value and a slope, which is its derivative:
//
//   value(x)     and  slope(x, y)                          for one argument
//   value(a, b)  and  slope_a(a, b, y), slope_b(a, b, y)   for two
//
// where y is the value. The struct may have one float member, which each node sets.

#include <cstddef>
#include <type_traits>

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::detail {

/// The arguments of a functor over `count` elements. All are readable, whether used or not.
struct FunctorCall {
  const float* a;
  const float* b;
  const float* y;
  const float* dy;
  float* out;
  size_t count;
  float constant;
};

/// A functor's value and its gradient along each argument, as loops on the host.
struct FunctorLoops {
  using Loop = void (*)(const FunctorCall&);
  Loop value;
  Loop gradient_a;
  Loop gradient_b;
};

/// Which of its arguments a slope reads.
struct SlopeReads {
  bool a = true, b = true, y = true;
};

/// A functor as data.
struct Functor {
  bool binary;
  bool has_constant;
  /// Along a, and along b.
  SlopeReads slope_reads[2];
  /// The place of a built-in functor in each device's table.
  size_t index;
  /// Set instead for a functor from outside the library.
  const FunctorLoops* loops;
};

template <class F, class = void>
inline constexpr bool kIsBinary = false;
template <class F>
inline constexpr bool kIsBinary<F, std::void_t<decltype(std::declval<F>().value(0.F, 0.F))>> = true;

template <class F>
constexpr Functor describe_functor(size_t index, const FunctorLoops* loops, SlopeReads along_a = {},
                                   SlopeReads along_b = {}) {
  return {kIsBinary<F>, !std::is_empty_v<F>, {along_a, along_b}, index, loops};
}

template <class F>
[[gnu::always_inline]] DYNET_HOST_DEVICE inline F make_functor([[maybe_unused]] float constant) {
  if constexpr (std::is_empty_v<F>) {
    return F{};
  } else {
    return F{constant};
  }
}

enum class FunctorPart { kValue, kSlopeA, kSlopeB };

/// One of a functor's functions, under one signature. A unary functor ignores b.
template <FunctorPart kPart, class F, class T>
[[gnu::always_inline]] DYNET_HOST_DEVICE inline T evaluate_part(const F& functor, T a,
                                                                [[maybe_unused]] T b,
                                                                [[maybe_unused]] T y) {
  if constexpr (!kIsBinary<F> && kPart == FunctorPart::kValue) {
    return functor.value(a);
  } else if constexpr (!kIsBinary<F>) {
    return functor.slope(a, y);
  } else if constexpr (kPart == FunctorPart::kValue) {
    return functor.value(a, b);
  } else if constexpr (kPart == FunctorPart::kSlopeA) {
    return functor.slope_a(a, b, y);
  } else {
    return functor.slope_b(a, b, y);
  }
}

template <class F, FunctorPart kPart>
void scalar_loop(const FunctorCall& call) {
  const F functor = make_functor<F>(call.constant);
  for (size_t i = 0; i < call.count; ++i) {
    const float result = evaluate_part<kPart>(functor, call.a[i], call.b[i], call.y[i]);
    call.out[i] = kPart == FunctorPart::kValue ? result : math::strong_product(result, call.dy[i]);
  }
}

}  // namespace dynet::detail
