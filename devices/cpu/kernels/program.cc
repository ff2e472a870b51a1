#include "dynet_lite/devices/cpu/kernels/launch.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/strided.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// Steps taken at a time: enough to amortise an instruction, few enough to stay in L1. A short
/// program has room for more.
constexpr size_t kSmallestTile = 512;
constexpr size_t tile_size(size_t instructions) {
  return kSmallestTile * (instructions <= 4 ? 4 : instructions <= 8 ? 2 : 1);
}
/// A longer copy is cut into chunks of this many steps, whatever the number of threads.
constexpr size_t kChunk = 16 * kSmallestTile;
/// A sum into a large operand is cut into chunks that give each element about this many terms.
constexpr size_t kTermsPerChunk = 1024;
/// Instructions times steps that make a thread worth waking.
constexpr size_t kWorkPerThread = 24576;

/// Steps `begin` to `begin + length` of each of `copies` copies from `copy` on. It is either whole
/// copies or a part of one, so dense operands are contiguous over it.
struct Tile {
  size_t copy, copies, begin, length;
};

const FunctorLoops& loops_of(const Functor& functor) {
  return functor.loops != nullptr ? *functor.loops : kFunctorLoops[functor.index];
}

/// Draws a tile's noise, given the first of its copies' draws.
void draw_tile(const ProgramOperand& draws, const Tile& tile, float* out) {
  for (size_t copy = 0; copy < tile.copies; ++copy) {
    Draw noise;
    __builtin_memcpy(static_cast<void*>(&noise), draws.v + copy * draws.size, sizeof noise);
    noise_run(out + copy * tile.length, tile.length, noise.distribution, noise.key, tile.begin);
  }
}

/// Runs a functor on consecutive copies, each with its own constant.
void loop_with_constants(FunctorLoops::Loop loop, const FunctorCall& call, const float* constants,
                         size_t copies) {
  const auto bits = [=](size_t copy) { return __builtin_bit_cast(uint32_t, constants[copy]); };
  for (size_t copy = 0, end = 0; copy < copies; copy = end) {
    while (end < copies && bits(end) == bits(copy)) ++end;
    const size_t at = copy * call.count;
    loop({call.a + at, call.b + at, call.y + at, call.dy + at, call.out + at,
          (end - copy) * call.count, constants[copy]});
  }
}

template <class Launch = RunNow>
class Interpreter {
 public:
  Interpreter(const Program& program, const ProgramOperand* operands)
      : program_(program),
        operands_(operands),
        tile_size_(tile_size(program.instruction_count)),
        registers_(
            thread_scratch(ScratchSlot::kRegisters, Program::kMaxInstructions * kSmallestTile)) {}
  /// For tiles of at most `size` steps, with that many floats of `registers` for each instruction.
  Interpreter(const Program& program, size_t size, float* registers, Launch launch)
      : program_(program),
        operands_(program.operands),
        tile_size_(size),
        registers_(registers),
        launch_(launch) {}

  void run_copies(size_t begin, size_t end) {
    if (program_.steps > tile_size_) {
      for (size_t copy = begin; copy < end; ++copy) run_steps(copy, 0, program_.steps);
      return;
    }
    const size_t at_once = end - begin == 1 ? 1 : tile_size_ / program_.steps;
    for (size_t copy = begin; copy < end; copy += at_once) {
      run_tile({copy, smaller(at_once, end - copy), 0, program_.steps});
    }
  }

  void run_steps(size_t copy, size_t begin, size_t end) {
    for (; begin < end; begin += tile_size_)
      run_tile({copy, 1, begin, smaller(tile_size_, end - begin)});
  }

 private:
  float* operand_at(const Instruction& instruction, size_t copy) const {
    const ProgramOperand& operand = operands_[instruction.operand];
    return operand.v + copy * operand.size;
  }

  StridedRange range_of(const Instruction& instruction, const Tile& tile) const {
    return {launch_.keep(*instruction.layout), operands_[instruction.operand].size, tile.begin,
            tile.copies * tile.length};
  }

  /// Where step i leaves its result: straight in the operand, if the next step would copy it there.
  float* place_for(size_t i, const Tile& tile) {
    const Instruction& next = program_.instructions[i + 1];
    const bool direct = next.opcode == Opcode::kWrite && next.a == i && !next.accumulate;
    return direct ? operand_at(next, tile.copy) + tile.begin : registers_ + i * tile_size_;
  }

  const float* read(size_t i, const Tile& tile) {
    const Instruction& instruction = program_.instructions[i];
    float* operand = operand_at(instruction, tile.copy);
    if (instruction.layout == nullptr) return operand + tile.begin;
    const StridedRange range = range_of(instruction, tile);
    if (const float* run = as_one_run(range, operand)) return run;
    float* out = place_for(i, tile);
    launch_(read_strided, range, operand, out);
    return out;
  }

  void write(const Instruction& instruction, const Tile& tile) const {
    float* operand = operand_at(instruction, tile.copy);
    const float* values = results_[instruction.a];
    float* to = operand + tile.begin;
    if (instruction.layout != nullptr) {
      const StridedRange range = range_of(instruction, tile);
      to = as_one_run(range, operand);
      if (to == nullptr) return launch_(add_strided, range, values, operand);
    }
    const size_t count = tile.copies * tile.length;
    const bool adds = instruction.accumulate;
    if (values != to || adds) launch_([=] { put_run(values, to, count, adds); });
  }

  const float* draw(size_t i, const Tile& tile) {
    const Instruction& step = program_.instructions[i];
    const ProgramOperand draws{operand_at(step, tile.copy), operands_[step.operand].size};
    float* out = place_for(i, tile);
    launch_(draw_tile, draws, tile, out);
    return out;
  }

  const float* compute(size_t i, const Tile& tile) {
    const Instruction& step = program_.instructions[i];
    const FunctorLoops& loops = loops_of(*step.functor);
    const FunctorLoops::Loop loop = step.opcode == Opcode::kValue       ? loops.value
                                    : step.opcode == Opcode::kGradientA ? loops.gradient_a
                                                                        : loops.gradient_b;
    FunctorCall call{results_[step.a],   results_[step.b], results_[step.y], results_[step.dy],
                     place_for(i, tile), tile.length,      step.constant};
    if (step.operand == Instruction::kNoOperand) {
      call.count *= tile.copies;
      launch_(loop, call);
    } else {
      launch_(loop_with_constants, loop, call, operand_at(step, tile.copy), tile.copies);
    }
    return call.out;
  }

  void run_tile(const Tile& tile) {
    for (size_t i = 0; i < program_.instruction_count; ++i) {
      switch (program_.instructions[i].opcode) {
        case Opcode::kRead:
          results_[i] = read(i, tile);
          break;
        case Opcode::kNoise:
          results_[i] = draw(i, tile);
          break;
        case Opcode::kWrite:
          write(program_.instructions[i], tile);
          break;
        default:
          results_[i] = compute(i, tile);
      }
    }
  }

  const Program& program_;
  const ProgramOperand* operands_;
  const size_t tile_size_;
  float* const registers_;
  const Launch launch_{};
  const float* results_[Program::kMaxInstructions];
};

/// The operands, as bits, in which two steps of a copy may write to one element.
uint32_t contested_operands(const Program& program) {
  uint32_t written = 0;
  uint32_t written_twice = 0;
  uint32_t strided = 0;
  uint32_t revisited = 0;
  for (size_t i = 0; i < program.instruction_count; ++i) {
    const Instruction& instruction = program.instructions[i];
    if (instruction.opcode != Opcode::kWrite) continue;
    const uint32_t bit = 1U << instruction.operand;
    written_twice |= written & bit;
    written |= bit;
    if (instruction.layout == nullptr) continue;
    strided |= bit;
    if (instruction.layout->may_revisit()) revisited |= bit;
  }
  return revisited | (written_twice & strided);
}

/// Runs long copies chunk by chunk. Each chunk sums into its own partial copy of the contested
/// operands, and those are added in a fixed tree. So no sum depends on the threads, and its error
/// hardly grows with its length.
void run_in_chunks(const Program& program, size_t length, uint32_t contested, size_t partial_size) {
  const size_t chunks = divide_up(program.steps, length);
  const size_t total = program.copies * chunks;
  float* partials = thread_scratch(ScratchSlot::kPartials, total * partial_size);
  const auto for_each_partial = [&](size_t chunk, const auto& visit) {
    float* partial = partials + chunk * partial_size;
    for (size_t i = 0; i < program.operand_count; ++i) {
      if ((contested >> i & 1) == 0) continue;
      visit(i, partial);
      partial += program.operands[i].size;
    }
  };
  const size_t grain = kWorkPerThread / (length * program.instruction_count);
  parallel_ranges(total, grain, [&](size_t first, size_t last) {
    ProgramOperand operands[Program::kMaxOperands];
    for (size_t i = 0; i < program.operand_count; ++i) operands[i] = program.operands[i];
    Interpreter interpreter(program, operands);
    for (size_t chunk = first; chunk < last; ++chunk) {
      fill_run(partials + chunk * partial_size, partial_size, 0.F);
      for_each_partial(chunk, [&](size_t i, float* partial) { operands[i] = {partial, 0}; });
      const size_t begin = chunk % chunks * length;
      interpreter.run_steps(chunk / chunks, begin, smaller(begin + length, program.steps));
    }
  });
  for (size_t copy = 0; copy < program.copies && partial_size > 0; ++copy) {
    float* own = partials + copy * chunks * partial_size;
    for (size_t gap = 1; gap < chunks; gap *= 2) {
      for (size_t chunk = 0; chunk + gap < chunks; chunk += 2 * gap)
        add_run(own + (chunk + gap) * partial_size, own + chunk * partial_size, partial_size);
    }
    for_each_partial(copy * chunks, [&](size_t i, const float* partial) {
      const ProgramOperand& operand = program.operands[i];
      add_run(partial, operand.v + copy * operand.size, operand.size);
    });
  }
}

}  // namespace

void run_part(const Program& program, size_t begin, size_t end) {
  Interpreter interpreter(program, program.operands);
  while (begin < end) {
    const size_t copy = begin / program.steps;
    const size_t start = copy * program.steps;
    const size_t whole = begin == start ? (end - begin) / program.steps : 0;
    if (whole > 0) {
      interpreter.run_copies(copy, copy + whole);
    } else {
      interpreter.run_steps(copy, begin - start, smaller(end - start, program.steps));
    }
    begin = start + larger(whole, 1) * program.steps;
  }
}

void SimdDevice::run(const Program& program) {
  if (program.steps > kChunk) {
    const uint32_t contested = contested_operands(program);
    size_t partial_size = 0;
    for (size_t i = 0; i < program.operand_count; ++i) {
      if ((contested >> i & 1) != 0) partial_size += program.operands[i].size;
    }
    const size_t length = partial_size <= kChunk / 8 ? kChunk : kTermsPerChunk * partial_size;
    if (program.steps > length) return run_in_chunks(program, length, contested, partial_size);
  }
  const size_t grain =
      program.copies == 1 ? 1 : kWorkPerThread / (program.steps * program.instruction_count);
  parallel_ranges(program.copies, grain, [&](size_t begin, size_t end) {
    Interpreter(program, program.operands).run_copies(begin, end);
  });
}

bool SimdDevice::lower(const Program& program, Executable& executable) {
  const size_t size = round_up(program.steps * program.copies, kLine);
  if (size > tile_size(program.instruction_count)) return false;
  float* registers = executable.registers(size * program.instruction_count);
  Program fused = program;
  fuse_gates(fused);
  Interpreter(fused, size, registers, RunLater{executable}).run_copies(0, program.copies);
  return true;
}

}  // namespace dynet::cpu::DYNET_ISA
