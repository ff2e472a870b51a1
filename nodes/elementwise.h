#pragma once

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// An op that is one loop: it reads each argument through a layout, evaluates a formula, and writes
/// the result or sums it through a layout. A subclass only writes the formula, in dim_forward.
/// The gradient follows from that, and two formulas fuse into one.
class ElementwiseOp : public Op {
 public:
  static constexpr Kind kKind = Kind::kElementwise;
  static constexpr size_t kMaxTerms = 24;
  static constexpr size_t kMaxArguments = 14;

  ElementwiseOp() { kind = kKind; }
  void forward(Call& call) const final;
  void backward(Call& call) const final;

  /// What forward runs.
  Program program(Call& call) const;
  /// Whether each element of the result needs only the same element of argument `i`.
  bool goes_in_step_with(size_t i) const;

  /// A tree of reads, noise and functors whose root is last. An `operand` is an argument, which
  /// for a functor is the scalar that gives its constant.
  Span<Instruction> formula() const { return {terms_, term_count_}; }
  size_t steps() const { return steps_; }
  /// Through which the root is summed into the result; null if it is the result.
  const Layout* sum_layout() const { return sum_layout_; }
  /// Whether the formula of argument `i` could take the place of its reading.
  bool can_absorb(size_t i, const ElementwiseOp& argument) const {
    return (read_plainly_ >> i & 1) != 0 && argument.sum_layout_ == nullptr &&
           argument.shape->varies == shape->varies;
  }

 protected:
  friend class FusedOp;

  /// Starts a formula for a loop of that many steps.
  void loop(size_t steps) { steps_ = static_cast<uint32_t>(steps); }
  // Each of these adds a term and returns its position. A layout must be a member of the op.
  uint8_t read(uint8_t argument) { return add(Instruction::read(argument)); }
  uint8_t read(uint8_t argument, const Layout& layout);
  uint8_t draw(uint8_t argument) { return add(Instruction::noise(argument)); }
  template <template <class> class F>
  uint8_t apply(uint8_t x, float constant = 0.F) {
    return add(Instruction::apply(functor_of<F>(), x, x, constant));
  }
  template <template <class> class F>
  uint8_t combine(uint8_t a, uint8_t b) {
    return add(Instruction::apply(functor_of<F>(), a, b));
  }
  uint8_t add(const Instruction& term);
  /// Sums the root through a layout into a result of `size` elements.
  void sum_into(const Layout& layout, size_t size);

 private:
  class BackwardWriter;

  uint8_t term_count_ = 0;
  /// As bits: the arguments that some term uses, and those that just one reads, without a layout.
  uint16_t used_ = 0, read_plainly_ = 0;
  uint32_t steps_ = 0;
  const Layout* sum_layout_ = nullptr;
  Instruction terms_[kMaxTerms];
};

/// The shape to which two arguments broadcast. Throws if there is none.
Dim broadcast_dim(const Dim& a, const Dim& b);

/// A functor of one argument, or of two that broadcast along axes of extent 1. If the functor has a
/// constant, that is one more argument.
class MapOp : public ElementwiseOp {
 public:
  explicit MapOp(const Functor* functor) : functor_(functor) {
    needs_host = functor->loops != nullptr;
    argument_types[functor->binary ? 2 : 1] = DType::kScalar;
  }
  Dim dim_forward(Span<Dim> xs) override;
  std::string as_string(const char* function, Span<std::string> arguments) const override;

 private:
  const Functor* functor_;
  Layout layouts_[2];
};

/// A functor of two arguments whose examples have one shape: only the minibatch broadcasts.
struct MapAlikeOp final : MapOp {
  using MapOp::MapOp;
  Dim dim_forward(Span<Dim> xs) override;
};

/// An op with the formulas of some of its arguments written into its own.
class FusedOp final : public ElementwiseOp {
 public:
  /// Packs where each operand of the parts is found among the fused op's arguments, four bits
  /// each: in the order of the root's arguments, with an absorbed one's operands in its place.
  using Wiring = uint64_t;

  /// `first` and `second` are the root's first two arguments where they are absorbed, or null.
  FusedOp(const ElementwiseOp* root, const ElementwiseOp* first, const ElementwiseOp* second,
          Wiring wiring)
      : root_(root), first_(first), second_(second), wiring_(wiring) {
    for (DType& argument : argument_types) argument = DType::kAny;
  }
  Dim dim_forward(Span<Dim> xs) override;

 private:
  /// By argument: the op that is absorbed there, or null.
  using Parts = const ElementwiseOp* [kMaxArguments];

  uint8_t wire(size_t position) const { return wiring_ >> (4 * position) & 15; }
  /// Returns the position of the formula's root.
  uint8_t add_formula(const ElementwiseOp& op, const Parts& parts, size_t first_wire);

  const ElementwiseOp *root_, *first_, *second_;
  Wiring wiring_;
};

}  // namespace dynet::detail
