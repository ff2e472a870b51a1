#include "dynet_lite/devices/tracer.h"

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"

namespace dynet::detail {

Tracer::Tracer(Trace& target)
    : Device(0, DeviceType::CPU, "CPU"), trace_(target), memory_(host_device()) {}

void* Tracer::allocate(size_t bytes, bool shared) { return host_device().allocate(bytes, shared); }

void Tracer::release(void* memory, size_t bytes, bool shared) {
  host_device().release(memory, bytes, shared);
}

void Tracer::copy(void* to, const void* from, size_t bytes) {
  const size_t count = bytes / sizeof(float);
  move({static_cast<const float*>(from), count, {static_cast<float*>(to)}, count, count, 1});
}

float* Tracer::filled(size_t count, float value) {
  float* array = memory_.floats(count);
  fill(array, count, value);
  return array;
}

void Tracer::move(const Runs& runs) {
  if (runs.count > 0 && runs.length > 0) add(runs);
}

void Tracer::run(const Program& program) {
  if (program.copies != 1) reject();
  if (program.steps == 0) return;
  Program kept = program;
  for (size_t i = 0; i < kept.instruction_count; ++i) {
    Instruction& step = kept.instructions[i];
    if (step.opcode == Opcode::kNoise) {
      float* samples = memory_.floats(kept.steps);
      add(Trace::Noise{kept.operands[step.operand].v, samples, kept.steps});
      step = Instruction::read(kept.add_operand(samples, kept.steps));
    } else if (step.opcode == Opcode::kRead || step.opcode == Opcode::kWrite) {
      if (step.layout != nullptr) step.layout = &trace_.layouts.emplace_back(*step.layout);
    } else if (step.opcode != Opcode::kValue || step.operand != Instruction::kNoOperand) {
      reject();
    }
  }
  add(kept);
}

void Tracer::repeat(const Loop& loop, FunctionRef<void()> body) {
  add(Trace::BeginLoop{loop});
  body();
  add(Trace::EndLoop{loop});
}

void Tracer::fold_in(const float* draws, size_t count, const uint32_t* step, float* to) {
  for (size_t i = 0; i < count; ++i)
    add(Trace::FoldIn{draws + i * kDrawWords, step, to + i * kDrawWords});
}

void Tracer::take_largest(const float* x, size_t inner, size_t extent, size_t outer,
                          float* largest) {
  auto* winners = reinterpret_cast<uint32_t*>(memory_.floats(inner * outer));
  rank({inner, extent, 1, outer}, x, winners);
  select({inner, extent, 1, outer, winners, 1, true}, x, largest);
}

// The edge cases are those of math::Normaliser.
void Tracer::softmax(const Softmax& softmax, float* y) {
  const auto& [kind, x, rows, columns, labels] = softmax;
  Layout by_column;
  by_column.add_loop(rows, 0);
  by_column.add_loop(columns, 1);
  const auto column = [&, count = columns](Program& program, const float* array) {
    return program.read(program.add_operand(array, count), &by_column);
  };
  const auto add_to = [&, count = columns](Program& program, float* sums, uint8_t term) {
    program.write(program.add_operand(sums, count), term, true, &by_column);
  };
  const Functor& minus = functor_of<math::Subtract>();
  const Functor& masked = functor_of<math::Masked>();
  const Functor& equal = functor_of<math::Equal>();

  float* shift = memory_.floats(columns);
  take_largest(x, 1, rows, columns, shift);
  Program finite(columns, 1);
  const uint8_t largest = finite.load(shift);
  const uint8_t gap = finite.apply(minus, largest, largest);
  finite.store(shift, finite.apply(masked, largest, finite.apply(equal, gap, gap)));
  run(finite);

  Program sum(rows * columns, 1);
  const uint8_t score = sum.load(x);
  const uint8_t below = sum.apply(minus, score, column(sum, shift));
  const uint8_t power = sum.map(functor_of<math::Exp>(), below);
  float* total = filled(columns, 0.F);
  Program last(kind == SoftmaxKind::kLogSumExp || labels != nullptr ? columns : rows * columns, 1);
  if (kind == SoftmaxKind::kProbabilities) {
    sum.store(y, power);
    add_to(sum, total, power);
    run(sum);
    const uint8_t divisor = column(last, total);
    const uint8_t share = last.apply(functor_of<math::Divide>(), last.load(y), divisor);
    last.store(y, last.apply(masked, share, divisor));
    return run(last);
  }
  // The largest terms are counted apart, so that they do not swallow the others.
  float* other_peaks = filled(columns, -1.F);
  add_to(sum, total, sum.apply(masked, power, below));
  add_to(sum, other_peaks, sum.apply(equal, below, sum.map(functor_of<math::Negate>(), below)));
  run(sum);
  Program logarithm(columns, 1);
  const uint8_t rest = logarithm.load(total);
  const uint8_t excess =
      logarithm.apply(functor_of<math::Add>(), rest, logarithm.load(other_peaks));
  logarithm.store(total, logarithm.map(functor_of<math::Log1p>(), excess));
  run(logarithm);

  if (kind == SoftmaxKind::kLogSumExp) {
    const uint8_t log_total = last.load(total);
    last.store(y, last.apply(functor_of<math::Add>(), last.load(shift), log_total));
    return run(last);
  }
  if (labels != nullptr) select({1, rows, 1, columns, labels, 1}, x, y);
  const auto own = [&, picks = labels != nullptr](const float* array) {
    return picks ? last.load(array) : column(last, array);
  };
  const uint8_t offset = last.map(functor_of<math::Rectify>(), own(total));
  const uint8_t chosen = last.load(labels != nullptr ? y : x);
  const uint8_t shifted = last.apply(minus, chosen, own(shift));
  last.store(y, labels != nullptr ? last.apply(minus, offset, shifted)
                                  : last.apply(minus, shifted, offset));
  run(last);
}

}  // namespace dynet::detail
