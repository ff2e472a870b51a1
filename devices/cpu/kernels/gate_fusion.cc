// A gate is the logistic of one value times another value, often a tanh. On a few vectors each of
// those loops only waits on its own chain of arithmetic, but in one loop the chains overlap.

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/cpu/kernels/simd.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

constexpr size_t kLogistic = math::BuiltInFunctors::index_of<math::Logistic>();
constexpr size_t kMultiply = math::BuiltInFunctors::index_of<math::Multiply>();
constexpr size_t kTanh = math::BuiltInFunctors::index_of<math::Tanh>();

template <bool kOfTanh>
[[gnu::flatten]] void gate_loop(const FunctorCall& arguments) {
  const FunctorCall call = arguments;  // A copy, which the stores cannot alias.
  for_each_vector(call.count, [&](size_t i, auto lanes) {
    const Floats x = lanes.load(call.b + i);
    const Floats gate = math::Logistic<Floats>::value(lanes.load(call.a + i));
    lanes.store(gate * (kOfTanh ? math::Tanh<Floats>::value(x) : x), call.out + i);
  });
}

template <bool kOfTanh>
constexpr FunctorLoops kGateLoops{gate_loop<kOfTanh>, nullptr, nullptr};
template <bool kOfTanh>
constexpr Functor kGate{true, false, {}, 0, &kGateLoops<kOfTanh>};

/// Calls visit(position) on each field of a step that names an earlier one.
template <class Visit>
void for_each_input(Instruction& step, const Visit& visit) {
  if (step.opcode == Opcode::kRead || step.opcode == Opcode::kNoise) return;
  visit(step.a);
  if (step.opcode == Opcode::kWrite) return;
  visit(step.b);
  if (step.opcode == Opcode::kValue) return;
  visit(step.y);
  visit(step.dy);
}

}  // namespace

void fuse_gates(Program& program) {
  Instruction* const steps = program.instructions;
  uint8_t uses[Program::kMaxInstructions] = {};
  for (size_t i = 0; i < program.instruction_count; ++i)
    for_each_input(steps[i], [&](uint8_t input) { ++uses[input]; });

  const auto computes = [&](size_t i, size_t functor) {
    return steps[i].opcode == Opcode::kValue && steps[i].functor->loops == nullptr &&
           steps[i].functor->index == functor;
  };
  // Takes the argument of that functor in place of its value, if nothing else needs the value.
  const auto absorb = [&](uint8_t& input, size_t functor) {
    if (uses[input] != 1 || !computes(input, functor)) return false;
    uses[input] = 0;
    input = steps[input].a;
    return true;
  };
  for (size_t i = 0; i < program.instruction_count; ++i) {
    Instruction& product = steps[i];
    if (!computes(i, kMultiply) || !absorb(product.a, kLogistic)) continue;
    product.functor = absorb(product.b, kTanh) ? &kGate<true> : &kGate<false>;
  }

  uint8_t positions[Program::kMaxInstructions] = {};
  uint8_t kept = 0;
  for (size_t i = 0; i < program.instruction_count; ++i) {
    if (uses[i] == 0 && steps[i].opcode != Opcode::kWrite) continue;
    for_each_input(steps[i], [&](uint8_t& input) { input = positions[input]; });
    positions[i] = kept;
    steps[kept++] = steps[i];
  }
  program.instruction_count = kept;
}

}  // namespace dynet::cpu::DYNET_ISA
