#include "dynet_lite/devices/cpu/kernels/functor_loops.h"

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/cpu/kernels/simd.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

using detail::FunctorCall;
using detail::FunctorPart;

/// Whether that part of F is written for any number type.
template <class F, FunctorPart kPart>
constexpr bool takes_vectors() {
  constexpr bool kBinary = detail::kIsBinary<F>;
  if constexpr (kPart == FunctorPart::kValue) {
    return kBinary ? requires(F f, Floats x) { f.value(x, x); }
                   : requires(F f, Floats x) { f.value(x); };
  } else {
    return kBinary ? requires(F f, Floats x) { f.slope_a(x, x, x) + f.slope_b(x, x, x); }
                   : requires(F f, Floats x) { f.slope(x, x); };
  }
}

template <class F, FunctorPart kPart>
[[gnu::flatten]] void vector_loop(const FunctorCall& arguments) {
  const FunctorCall call = arguments;  // A copy, which the stores cannot alias.
  if constexpr (takes_vectors<F, kPart>()) {
    const F functor = detail::make_functor<F>(call.constant);
    for_each_vector(call.count, [&](size_t i, auto lanes) {
      Floats result = detail::evaluate_part<kPart>(functor, lanes.load(call.a + i),
                                                   lanes.load(call.b + i), lanes.load(call.y + i));
      if constexpr (kPart != FunctorPart::kValue) result = result * lanes.load(call.dy + i);
      lanes.store(result, call.out + i);
    });
  } else {
    detail::scalar_loop<F, kPart>(call);
  }
}

template <class... Functors>
constexpr detail::FunctorLoops kLoops[] = {{vector_loop<Functors, FunctorPart::kValue>,
                                            vector_loop<Functors, FunctorPart::kSlopeA>,
                                            vector_loop<Functors, FunctorPart::kSlopeB>}...};

template <class... Functors>
constexpr const detail::FunctorLoops* loops_of(math::FunctorList<Functors...> /*list*/) {
  return kLoops<Functors...>;
}

}  // namespace

constinit const detail::FunctorLoops* const kFunctorLoops = loops_of(math::BuiltInFunctors{});

}  // namespace dynet::cpu::DYNET_ISA
