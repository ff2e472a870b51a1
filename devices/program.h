#pragma once

#include <cstddef>
#include <cstdint>

namespace dynet::detail {

struct Functor;
struct Layout;

enum class Opcode : uint8_t {
  kRead,       ///< The elements of `operand`.
  kNoise,      ///< The noise of the Draw that is `operand`.
  kValue,      ///< functor(a, b).
  kGradientA,  ///< dy times the slope of y = functor(a, b) along a.
  kGradientB,  ///< dy times the slope of y = functor(a, b) along b.
  kWrite,      ///< Puts a in `operand`.
};

/// One step of a Program. `a`, `b`, `y` and `dy` name the results of earlier steps by position.
struct Instruction {
  static constexpr uint8_t kNoOperand = 0xFF;

  static Instruction read(uint8_t operand, const Layout* layout = nullptr) {
    return {Opcode::kRead, operand, 0, 0, 0, 0, false, 0.F, {layout}};
  }
  static Instruction noise(uint8_t operand) {
    return {Opcode::kNoise, operand, 0, 0, 0, 0, false, 0.F, {nullptr}};
  }
  static Instruction apply(const Functor& functor, uint8_t a, uint8_t b, float constant = 0.F) {
    Instruction step{Opcode::kValue, kNoOperand, a, b, 0, 0, false, constant, {nullptr}};
    step.functor = &functor;
    return step;
  }

  Opcode opcode;
  /// A functor that has an operand finds each copy's constant there, in place of `constant`.
  uint8_t operand;
  uint8_t a, b, y, dy;
  /// For kWrite: add to the operand. A write through a layout always does.
  bool accumulate;
  float constant;
  union {
    /// For kRead and kWrite. Null if the operand is dense.
    const Layout* layout;
    const Functor* functor;
  };
};

/// Memory that a Program reads or writes: `size` elements for each copy.
struct ProgramOperand {
  float* v;
  size_t size;
};

/// A loop of `steps` steps, run on each of `copies` consecutive sets of operands. A device takes it
/// a tile at a time, so that only operands ever reach memory. A copy's result does not depend on
/// the other copies.
struct Program {
  static constexpr size_t kMaxInstructions = 80;
  static constexpr size_t kMaxOperands = 32;

  /// Appends a step, and returns its position.
  uint8_t add(const Instruction& instruction) {
    instructions[instruction_count] = instruction;
    return instruction_count++;
  }
  uint8_t add_operand(const float* v, size_t size) {
    operands[operand_count] = {const_cast<float*>(v), size};
    return operand_count++;
  }
  uint8_t read(uint8_t operand, const Layout* layout = nullptr) {
    return add(Instruction::read(operand, layout));
  }
  uint8_t apply(const Functor& functor, uint8_t a, uint8_t b, float constant = 0.F) {
    return add(Instruction::apply(functor, a, b, constant));
  }
  void write(uint8_t operand, uint8_t value, bool accumulate, const Layout* layout = nullptr) {
    add({Opcode::kWrite, operand, value, 0, 0, 0, accumulate || layout != nullptr, 0.F, {layout}});
  }

  // The same steps on dense arrays of `steps` elements, and for a functor of one argument.
  uint8_t load(const float* array) { return read(add_operand(array, steps)); }
  uint8_t map(const Functor& f, uint8_t x, float constant = 0.F) {
    return apply(f, x, x, constant);
  }
  void store(float* array, uint8_t value, bool accumulate = false) {
    write(add_operand(array, steps), value, accumulate);
  }

  Program(size_t loop_steps, size_t copy_count) : steps(loop_steps), copies(copy_count) {}

  size_t steps;
  size_t copies;
  uint8_t instruction_count = 0;
  uint8_t operand_count = 0;
  // Left undefined past the counts: a program is put together on every call.
  Instruction instructions[kMaxInstructions];
  ProgramOperand operands[kMaxOperands];
};

}  // namespace dynet::detail
