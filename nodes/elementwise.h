#pragma once

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// An op that is one loop: it reads each argument through a layout, evaluates a formula, and writes
/// the result or sums it through a layout. A subclass only writes the formula, in dim_forward.
/// The gradient follows from that, and two formulas fuse into one.
class ElementwiseOp : public Op {
 public:
  static constexpr size_t kMaxTerms = 24;
  static constexpr size_t kMaxArguments = 10;

  ElementwiseOp() { kind = Kind::kElementwise; }
  void forward(Call& call) const final;
  void backward(Call& call) const final;

  /// What forward runs.
  Program program(Call& call) const;
  /// Whether each element of the result needs only the same element of argument `i`.
  bool goes_in_step_with(size_t i) const;

  /// A tree of reads, noise and functors whose root is last. An `operand` is an argument.
  Span<Instruction> formula() const { return {terms_, term_count_}; }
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
  uint8_t read(uint8_t argument) {
    return add({Opcode::kRead, argument, 0, 0, 0, 0, false, 0.F, {nullptr}});
  }
  uint8_t read(uint8_t argument, const Layout& layout);
  uint8_t draw(uint8_t key_argument, const Distribution& distribution);
  uint8_t apply(const Functor& functor, uint8_t a, uint8_t b, float constant = 0.F);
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

/// A functor of one argument, or of two that broadcast along axes of extent 1.
class MapOp : public ElementwiseOp {
 public:
  MapOp(const Functor* functor, float constant) : functor_(functor), constant_(constant) {
    needs_host = functor->loops != nullptr;
  }
  MapOp(const char* functor, float constant) : MapOp(&find_functor(functor), constant) {}
  Dim dim_forward(Span<Dim> xs) override;
  std::string as_string(const std::vector<std::string>& arguments) const override;

 private:
  const Functor* functor_;
  float constant_;
  Layout layouts_[2];
};

/// A functor of two arguments whose examples have one shape: only the minibatch broadcasts.
struct MapAlikeOp final : MapOp {
  explicit MapAlikeOp(const char* functor) : MapOp(functor, 0.F) {}
  Dim dim_forward(Span<Dim> xs) override;
};

/// An op with the formulas of some of its arguments written into its own.
class FusedOp final : public ElementwiseOp {
 public:
  /// Packs where each operand of the parts is found among the fused op's arguments, four bits
  /// each: in the order of the root's arguments, with an absorbed one's operands in its place.
  using Wiring = uint64_t;

  /// `root` has one argument or two; `first` and `second` are those absorbed, or null.
  FusedOp(const ElementwiseOp* root, const ElementwiseOp* first, const ElementwiseOp* second,
          Wiring wiring)
      : root_(root), parts_{first, second}, wiring_(wiring) {}
  Dim dim_forward(Span<Dim> xs) override;

 private:
  uint8_t wire(size_t position) const { return wiring_ >> (4 * position) & 15; }
  uint8_t add_part(const ElementwiseOp& part, size_t first_wire);

  const ElementwiseOp* root_;
  const ElementwiseOp* parts_[2];
  Wiring wiring_;
};

}  // namespace dynet::detail
