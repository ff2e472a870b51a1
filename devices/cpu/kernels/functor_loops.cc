#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/cpu/kernels/simd.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Whether that part of F takes vectors.
template <class F, FunctorPart kPart>
constexpr bool takes_vectors() {
  constexpr bool kBinary = kIsBinary<F>;
  if constexpr (kPart == FunctorPart::kValue) {
    return kBinary ? requires(F f, Floats x) { f.value(x, x); }
                   : requires(F f, Floats x) { f.value(x); };
  } else {
    return kBinary ? requires(F f, Floats x) { f.slope_a(x, x, x) + f.slope_b(x, x, x); }
                   : requires(F f, Floats x) { f.slope(x, x); };
  }
}

template <template <class> class Formula, FunctorPart kPart>
[[gnu::flatten]] void vector_loop(const FunctorCall& arguments) {
  using F = Formula<Floats>;
  const FunctorCall call = arguments;  // A copy, which the stores cannot alias.
  if constexpr (takes_vectors<F, kPart>()) {
    const F functor = make_functor<F>(call.constant);
    for_each_vector(call.count, [&](size_t i, auto lanes) {
      Floats result = evaluate_part<kPart>(functor, lanes.load(call.a + i), lanes.load(call.b + i),
                                           lanes.load(call.y + i));
      if constexpr (kPart != FunctorPart::kValue)
        result = math::strong_product(result, lanes.load(call.dy + i));
      lanes.store(result, call.out + i);
    });
  } else {
    scalar_loop<Formula<float>, kPart>(call);
  }
}

template <template <class> class... Functors>
constexpr FunctorLoops kLoops[] = {{vector_loop<Functors, FunctorPart::kValue>,
                                    vector_loop<Functors, FunctorPart::kSlopeA>,
                                    vector_loop<Functors, FunctorPart::kSlopeB>}...};

template <template <class> class... Functors>
constexpr const FunctorLoops* loops_of(math::FunctorList<Functors...> /*list*/) {
  return kLoops<Functors...>;
}

}  // namespace

constinit const FunctorLoops* const kFunctorLoops = loops_of(math::BuiltInFunctors{});

}  // namespace dynet::cpu::DYNET_ISA
