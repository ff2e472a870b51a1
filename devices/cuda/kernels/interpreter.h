#pragma once

// Runs the instructions of an elementwise program, on four steps at a time.

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/cuda/kernels/noise.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"

namespace dynet::cuda {

/// An Instruction, with all that it points to in the GPU's memory.
struct DeviceInstruction {
  /// Stands for the latest result, which is in registers. Others wait in the thread's memory.
  static constexpr uint8_t kLatest = 0xFF;

  Opcode opcode;
  /// Where its result waits, or kLatest if it need not.
  uint8_t slot;
  uint8_t a, b, y, dy;
  bool accumulate;
  uint16_t functor;
  float constant;
  /// For a functor, null or each copy's constant.
  ProgramOperand operand;
  const Layout* layout;
};

/// Steps of a program. Those from `count` on repeat the first, and write nothing.
struct Steps {
  size_t copy[kAtOnce], step[kAtOnce];
  uint32_t count;
};

/// Where a step of a layout's loops falls. Without a layout, at the step itself.
DYNET_FORMULA size_t locate(const Layout* layout, size_t step) {
  if (layout == nullptr) return step;
  size_t offset = layout->offset;
  auto rest = static_cast<uint32_t>(step);
  uint32_t loop = 0;
  for (; loop + 1 < layout->rank; ++loop) {
    offset += size_t{rest % layout->extent[loop]} * layout->stride[loop];
    rest /= layout->extent[loop];
  }
  return offset + size_t{rest} * layout->stride[loop];
}

DYNET_FORMULA void locate_all(const DeviceInstruction& access, const Steps& at,
                              float* (&elements)[kAtOnce]) {
  DYNET_UNROLL(4)
  for (uint32_t i = 0; i < kAtOnce; ++i) {
    elements[i] =
        access.operand.v + at.copy[i] * access.operand.size + locate(access.layout, at.step[i]);
  }
}

DYNET_FORMULA Quad read_steps(const DeviceInstruction& read, const Steps& at) {
  float* elements[kAtOnce];
  locate_all(read, at, elements);
  return {{*elements[0], *elements[1], *elements[2], *elements[3]}};
}

DYNET_FORMULA void write_steps(const DeviceInstruction& write, const Steps& at, Quad values) {
  float* elements[kAtOnce];
  locate_all(write, at, elements);
  if (write.accumulate)
    values = values + Quad{{*elements[0], *elements[1], *elements[2], *elements[3]}};
  DYNET_UNROLL(4)
  for (uint32_t i = 0; i < kAtOnce; ++i) {
    if (i < at.count) *elements[i] = values[i];
  }
}

/// One draw serves all the steps that share its counter, which they mostly do.
DYNET_FORMULA Quad draw_steps(const DeviceInstruction& noise, const Steps& at) {
  Quad result{};
  for (uint32_t done = 0; done < at.count;) {
    // Not at.copy[done], which would move all of `at` from registers to memory.
    size_t copy = at.copy[0];
    size_t step = at.step[0];
    DYNET_UNROLL(4)
    for (uint32_t i = 1; i < kAtOnce; ++i) {
      if (i > done) continue;
      copy = at.copy[i];
      step = at.step[i];
    }
    const uint64_t counter = counter_of(step);
    float samples[4] = {};
    draw(draw_at(noise.operand.v + copy * noise.operand.size), counter, samples);
    DYNET_UNROLL(4)
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      if (i != done || at.copy[i] != copy || counter_of(at.step[i]) != counter) continue;
      const uint32_t word = at.step[i] % math::kNoiseGroup / math::kNoiseCounters;
      // Not samples[word], which would move them to memory.
      const float even = word == 0 ? samples[0] : samples[2];
      const float odd = word == 1 ? samples[1] : samples[3];
      result[i] = word % 2 == 0 ? even : odd;
      ++done;
    }
  }
  return result;
}

template <FunctorPart kPart, class F>
DYNET_FORMULA Quad apply_part(const Quad& constant, const Quad& a, const Quad& b, const Quad& y) {
  Quad result;
  DYNET_UNROLL(4)
  for (uint32_t i = 0; i < kAtOnce; ++i)
    result[i] = evaluate_part<kPart>(make_functor<F>(constant[i]), a[i], b[i], y[i]);
  return result;
}

template <class F>
DYNET_FORMULA Quad apply_functor(const DeviceInstruction& step, const Quad& constant, const Quad& a,
                                 const Quad& b, const Quad& y) {
  if (step.opcode == Opcode::kValue) return apply_part<FunctorPart::kValue, F>(constant, a, b, y);
  if (step.opcode == Opcode::kGradientA || !kIsBinary<F>)
    return apply_part<FunctorPart::kSlopeA, F>(constant, a, b, y);
  return apply_part<FunctorPart::kSlopeB, F>(constant, a, b, y);
}

template <template <class> class... Functors>
DYNET_FORMULA Quad apply_any(math::FunctorList<Functors...> /*list*/, const DeviceInstruction& step,
                             const Steps& at, const Quad& a, const Quad& b, const Quad& y) {
  Quad constant;
  DYNET_UNROLL(4)
  for (uint32_t i = 0; i < kAtOnce; ++i)
    constant[i] = step.operand.v != nullptr ? step.operand.v[at.copy[i]] : step.constant;
  const uint32_t wanted = step.functor;
  uint32_t index = 0;
  Quad result{};
  static_cast<void>(((index++ == wanted &&
                      (result = apply_functor<Functors<float>>(step, constant, a, b, y), true)) ||
                     ...));
  return result;
}

/// Runs `count` instructions, and returns the latest result. It holds every functor, so it is
/// compiled once rather than into each caller.
[[gnu::noinline]] DYNET_HOST_DEVICE inline Quad interpret(const DeviceInstruction* instructions,
                                                          uint32_t count, const Steps at) {
  Quad slots[Program::kMaxInstructions];
  Quad latest{};
  const auto result_at = [&latest, waiting = &slots[0]](uint8_t slot) {
    Quad result = latest;
    if (slot != DeviceInstruction::kLatest) result = waiting[slot];
    return result;
  };
  for (const DeviceInstruction* step = instructions; step < instructions + count; ++step) {
    if (step->opcode == Opcode::kWrite) {
      write_steps(*step, at, result_at(step->a));
      continue;
    }
    if (step->opcode == Opcode::kRead) {
      latest = read_steps(*step, at);
    } else if (step->opcode == Opcode::kNoise) {
      latest = draw_steps(*step, at);
    } else {
      const Quad dy = result_at(step->dy);
      latest = apply_any(math::BuiltInFunctors{}, *step, at, result_at(step->a), result_at(step->b),
                         result_at(step->y));
      DYNET_UNROLL(4)
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (step->opcode != Opcode::kValue) latest[i] = math::strong_product(latest[i], dy[i]);
      }
    }
    if (step->slot != DeviceInstruction::kLatest) slots[step->slot] = latest;
  }
  return latest;
}

}  // namespace dynet::cuda
