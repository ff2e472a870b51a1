// Cuts an elementwise program into passes in which no two teams write to one element. That takes
// the place of atomic additions, whose order, and so whose rounding, changes from run to run.
// A program may work in place only if it needs one pass.

#include <algorithm>
#include <bitset>
#include <numeric>
#include <span>

#include "dynet_lite/devices/cuda/cuda_device.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {
namespace {

using Instructions = std::bitset<Program::kMaxInstructions>;
using Operands = std::bitset<Program::kMaxOperands>;

/// One team takes up to this many terms of a sum, unless that would make too many parts.
constexpr size_t kTermsPerPart = 4 * kThreads;
constexpr size_t kMostStagedByAPass =
    (Program::kMaxInstructions + 2) * (sizeof(DeviceInstruction) + sizeof(Layout) + 32);

bool is_slope(Opcode opcode) {
  return opcode == Opcode::kGradientA || opcode == Opcode::kGradientB;
}
bool uses_functor(Opcode opcode) { return opcode == Opcode::kValue || is_slope(opcode); }

bool revisits(const Instruction& write) {
  return write.layout != nullptr && write.layout->may_revisit();
}

/// Whether different steps may reach one element through two writes, neither of which revisits.
bool collide(const Instruction& a, const Instruction& b) {
  if (a.operand != b.operand || a.layout == b.layout) return false;
  if (a.layout == nullptr || b.layout == nullptr) return true;
  Layout both = *a.layout;
  const Layout& other = *b.layout;
  if (both.rank != other.rank || both.rank == Layout::kMaxRank ||
      !std::equal(both.extent, both.extent + both.rank, other.extent) ||
      !std::equal(both.stride, both.stride + both.rank, other.stride)) {
    return true;
  }
  if (both.offset == other.offset) return false;
  // Like slices, such as an LSTM's gates, are together one layout with a loop more.
  both.add_loop(2, std::max(both.offset, other.offset) - std::min(both.offset, other.offset));
  return both.may_revisit();
}

/// The loops of a write's layout, sorted by what they do to its operand. Those that are `owned`
/// reach each element once, those that are `summed` stay put, and the rest, which windows that
/// overlap have, must take turns. These three count steps of the program, not elements.
struct Loops {
  explicit Loops(const Layout& layout) {
    uint32_t by_extent[Layout::kMaxRank];
    std::iota(by_extent, by_extent + Layout::kMaxRank, 0);
    const auto extent = [&](uint32_t loop) { return loop < layout.rank ? layout.extent[loop] : 0; };
    std::ranges::sort(by_extent, std::greater(), extent);
    std::bitset<Layout::kMaxRank> is_owned;
    Layout reached;
    for (const uint32_t loop : Span(by_extent, layout.rank)) {
      Layout further = reached;
      further.add_loop(layout.extent[loop], layout.stride[loop]);
      is_owned[loop] = !further.may_revisit();
      if (is_owned[loop]) reached = further;
    }
    for (uint32_t loop = 0, steps = 1; loop < layout.rank; steps *= layout.extent[loop++]) {
      Layout& kind = is_owned[loop] ? owned : layout.stride[loop] == 0 ? summed : turns;
      kind.add_loop(layout.extent[loop], steps);
      if (is_owned[loop]) target.add_loop(layout.extent[loop], layout.stride[loop]);
    }
  }

  Layout owned, summed, turns;
  /// The owned loops, in elements of the operand.
  Layout target;
};

/// Renames each use of the latest result, and takes its slot from a result with no other use.
void keep_in_registers(std::span<DeviceInstruction> instructions) {
  constexpr uint8_t kLatest = DeviceInstruction::kLatest;
  Instructions waits;
  uint8_t latest = kLatest;
  for (DeviceInstruction& step : instructions) {
    const auto rename = [&](uint8_t& input, bool is_read) {
      if (!is_read || input == latest) input = kLatest;
      if (input != kLatest) waits.set(input);
    };
    rename(step.a, uses_functor(step.opcode) || step.opcode == Opcode::kWrite);
    rename(step.b, uses_functor(step.opcode));
    rename(step.y, is_slope(step.opcode));
    rename(step.dy, is_slope(step.opcode));
    if (step.opcode != Opcode::kWrite) latest = step.slot;
  }
  for (DeviceInstruction& step : instructions) {
    if (!waits[step.slot]) step.slot = kLatest;
  }
}

class PassWriter {
 public:
  PassWriter(Queue& queue, const Program& program) : queue_(queue), program_(program) {}

  /// Writes that never revisit an element are held back, to run as one pass. Only a write that
  /// must come after one of them sends them on.
  void add_all() {
    for (size_t i = 0; i < program_.instruction_count; ++i) {
      const Instruction& write = program_.instructions[i];
      if (write.opcode != Opcode::kWrite) continue;
      const bool alone = revisits(write);
      for (size_t j = 0; j < i; ++j) {
        const Instruction& earlier = program_.instructions[j];
        if (!held_[j] || earlier.operand != write.operand) continue;
        if (alone || collide(earlier, write)) add_held();
      }
      if (alone) {
        add_sum(i);
      } else {
        held_.set(i);
      }
    }
    add_held();
  }

 private:
  void add_held() {
    if (held_.none()) return;
    add_pass(held_, {Teams(program_.steps * program_.copies, 1, true), Divisor(program_.steps)},
             nullptr);
    held_.reset();
  }

  void add_sum(size_t position) {
    const Instruction& write = program_.instructions[position];
    Loops loops(*write.layout);
    const size_t outputs = loops.owned.size();
    const size_t terms = loops.summed.size();
    const size_t per_part =
        smaller(terms, std::max(kTermsPerPart, divide_up(terms, kTermsPerPart)));
    const size_t parts = divide_up(terms, per_part);
    const size_t results = outputs * parts * program_.copies;
    float* const partial_sums = parts > 1 ? queue_.scratch<float>(results) : nullptr;
    const Teams teams(results, per_part, write.layout->stride[0] == 0);
    for (size_t turn = 0; turn < loops.turns.size(); ++turn) {
      loops.owned.offset = locate(&loops.turns, turn);
      add_pass(Instructions().set(position),
               {teams, Divisor(outputs), terms, Divisor(parts), per_part, partial_sums}, &loops);
      if (parts == 1) continue;
      Layout target = loops.target;
      target.offset = locate(write.layout, loops.owned.offset);
      target.add_loop(parts, 0);
      const ProgramOperand& operand = program_.operands[write.operand];
      Program total(outputs * parts, program_.copies);
      const uint8_t partial_sum = total.load(partial_sums);
      total.write(total.add_operand(operand.v, operand.size), partial_sum, true, &target);
      PassWriter(queue_, total).add_all();
      written_in_launch_.set();
    }
  }

  /// Adds a pass of those writes and all that they need.
  void add_pass(Instructions needed, ProgramPass pass, const Loops* loops) {
    Operands written;
    for (size_t i = program_.instruction_count; i-- > 0;) {
      const Instruction& instruction = program_.instructions[i];
      if (!needed[i]) continue;
      if (instruction.opcode == Opcode::kWrite) {
        needed.set(instruction.a);
        written.set(instruction.operand);
      } else if (uses_functor(instruction.opcode)) {
        needed.set(instruction.a).set(instruction.b);
        if (is_slope(instruction.opcode)) needed.set(instruction.y).set(instruction.dy);
      }
    }
    queue_.make_room(kMostStagedByAPass);
    const size_t staged_before = queue_.staged_bytes();
    if (loops != nullptr) {
      pass.owned = stage(&loops->owned);
      pass.summed = stage(&loops->summed);
    }
    DeviceInstruction instructions[Program::kMaxInstructions];
    for (size_t i = 0; i < program_.instruction_count; ++i) {
      if (needed[i]) instructions[pass.count++] = translate(i);
    }
    keep_in_registers({instructions, pass.count});
    pass.instructions = queue_.stage<DeviceInstruction>({instructions, pass.count});
    pass.staged_bytes = static_cast<uint32_t>(queue_.staged_bytes() - staged_before);
    // Passes that write to different operands share a launch.
    const bool independent = (written & written_in_launch_).none();
    written_in_launch_ = independent ? written_in_launch_ | written : written;
    queue_.add_beside(pass, independent);
  }

  const Layout* stage(const Layout* layout) {
    return layout != nullptr ? queue_.stage<Layout>({layout, 1}) : nullptr;
  }

  DeviceInstruction translate(size_t position) {
    const Instruction& from = program_.instructions[position];
    DeviceInstruction to{from.opcode,     static_cast<uint8_t>(position),
                         from.a,          from.b,
                         from.y,          from.dy,
                         from.accumulate, 0,
                         from.constant,   {},
                         nullptr};
    if (from.operand != Instruction::kNoOperand) to.operand = program_.operands[from.operand];
    if (uses_functor(from.opcode)) {
      require<std::logic_error>(from.functor->loops == nullptr,
                                "GPU: a functor of your own has code for the CPU alone");
      to.functor = static_cast<uint16_t>(from.functor->index);
    } else {
      to.layout = stage(from.layout);
    }
    return to;
  }

  Queue& queue_;
  const Program& program_;
  Instructions held_;
  /// All at first, so that the first pass waits for whatever came before the program.
  Operands written_in_launch_ = Operands().set();
};

/// The noise kernel keeps all four samples of a counter, where a pass would keep one.
bool is_only_noise(const Program& program) {
  const Instruction& write = program.instructions[1];
  return program.instruction_count == 2 && program.instructions[0].opcode == Opcode::kNoise &&
         write.opcode == Opcode::kWrite && !write.accumulate &&
         program.operands[write.operand].size == program.steps;
}

}  // namespace

void CudaDevice::run(const Program& program) {
  if (program.steps * program.copies == 0) return;
  const Instruction* instructions = program.instructions;
  if (is_only_noise(program)) {
    const ProgramOperand& draws = program.operands[instructions[0].operand];
    float* out = program.operands[instructions[1].operand].v;
    return add(FillNoise{out, program.steps, {}, {}, 0, program.copies, draws.v, draws.size});
  }
  const std::lock_guard lock(mutex_);
  PassWriter(queue_, program).add_all();
}

}  // namespace dynet::cuda
