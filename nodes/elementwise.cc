#include "dynet_lite/nodes/elementwise.h"

#include <algorithm>

namespace dynet::detail {
namespace {

constexpr uint8_t kNone = 0xFF;

/// Makes a functor's constant immediate if it is the same for all copies. Returns whether the term
/// still has an operand.
bool needs_operand(Instruction& term, Call& call) {
  if (term.operand == Instruction::kNoOperand) return false;
  if (term.opcode != Opcode::kValue) return true;
  const std::optional<float> constant = call.common_scalar(term.operand);
  if (!constant) return true;
  term.constant = *constant;
  term.operand = Instruction::kNoOperand;
  return false;
}

bool has_slope_one(const Functor* functor, size_t side) {
  return functor == &functor_of<math::Add>() || functor == &functor_of<math::Shift>() ||
         functor == &functor_of<math::DecreaseBy>() ||
         (functor == &functor_of<math::Subtract>() && side == 0);
}

}  // namespace

uint8_t ElementwiseOp::add(const Instruction& term) {
  if (term.opcode != Opcode::kValue) {
    const unsigned bit = 1U << term.operand;
    const bool plain = term.opcode == Opcode::kRead && term.layout == nullptr && (used_ & bit) == 0;
    read_plainly_ = plain ? read_plainly_ | bit : read_plainly_ & ~bit;
    used_ |= bit;
  }
  terms_[term_count_] = term;
  return term_count_++;
}

uint8_t ElementwiseOp::read(uint8_t argument, const Layout& layout) {
  return add(Instruction::read(argument, layout.is_dense(x_size(argument)) ? nullptr : &layout));
}

void ElementwiseOp::sum_into(const Layout& layout, size_t size) {
  if (!layout.is_dense(size)) sum_layout_ = &layout;
}

bool ElementwiseOp::goes_in_step_with(size_t i) const {
  return sum_layout_ == nullptr &&
         std::none_of(terms_, terms_ + term_count_, [i](const Instruction& term) {
           return term.opcode == Opcode::kRead && term.operand == i && term.layout != nullptr;
         });
}

Program ElementwiseOp::program(Call& call) const {
  Program program(steps_, call.copies);
  for (size_t i = 0; i < arity(); ++i)
    program.add_operand((used_ >> i & 1) != 0 ? call.x(i) : nullptr, x_size(i));
  for (const Instruction& unbound : formula()) {
    // In place: a copy would stall on the stores that changed it.
    Instruction& term = program.instructions[program.add(unbound)];
    if (term.opcode == Opcode::kValue && needs_operand(term, call))
      program.operands[term.operand].v = const_cast<float*>(call.x(term.operand));
  }
  program.write(program.add_operand(call.out, size()), term_count_ - 1, false, sum_layout_);
  return program;
}

void ElementwiseOp::forward(Call& call) const {
  if (sum_layout_ != nullptr) call.device.fill(call.out, call.copies * size(), 0.F);
  call.device.run(program(call));
}

/// Writes the program for the gradients of a formula: the chain rule from the root down, with only
/// those values computed again that a slope reads.
class ElementwiseOp::BackwardWriter {
 public:
  BackwardWriter(const ElementwiseOp& op, Call& call)
      : op_(op), call_(call), program_(op.steps_, call.copies) {
    std::fill_n(value_, kMaxTerms, kNone);
    std::fill_n(x_operand_, kMaxArguments, kNone);
    std::fill_n(dx_operand_, kMaxArguments, kNone);
    uint32_t written = 0;
    for (size_t i = 0; i < op.term_count_; ++i) {
      const Instruction& term = op.terms_[i];
      if (term.opcode == Opcode::kValue) {
        wanted_[i] = wanted_[term.a] || wanted_[term.b];
      } else {
        wanted_[i] = term.opcode == Opcode::kRead && call.wants(term.operand);
        const uint32_t bit = wanted_[i] ? 1U << term.operand : 0;
        if (term.layout != nullptr) strided_ |= bit;
        writes_twice_ |= (written & bit) != 0;
        written |= bit;
      }
    }
  }

  void run() {
    const size_t root = op_.term_count_ - 1;
    if (!wanted_[root]) return;
    descend(root, program_.read(program_.add_operand(call_.dy(), op_.size()), op_.sum_layout_));
    call_.device.run(program_);
  }

 private:
  /// A term with its argument as an operand of the program.
  Instruction bound(Instruction term) {
    if (!needs_operand(term, call_)) return term;
    uint8_t& operand = x_operand_[term.operand];
    if (operand == kNone)
      operand = program_.add_operand(call_.x(term.operand), op_.x_size(term.operand));
    term.operand = operand;
    return term;
  }

  uint8_t value_of(size_t i) {
    if (value_[i] != kNone) return value_[i];
    if (i + 1 == op_.term_count_ && op_.sum_layout_ == nullptr) {
      return value_[i] = program_.read(program_.add_operand(call_.y(), op_.size()));
    }
    Instruction term = bound(op_.terms_[i]);
    if (term.opcode == Opcode::kValue) {
      term.a = value_of(term.a);
      term.b = value_of(term.b);
    }
    return value_[i] = program_.add(term);
  }

  void write_gradient(const Instruction& read, uint8_t gradient) {
    uint8_t& operand = dx_operand_[read.operand];
    bool accumulate = true;
    if (operand == kNone) {
      const size_t size = op_.x_size(read.operand);
      const bool only_adds = (strided_ >> read.operand & 1) != 0;
      const Output dx = only_adds
                            ? Output{call_.dx_to_add_to(read.operand, call_.copies * size), true}
                            : call_.dx(read.operand);
      operand = program_.add_operand(dx.v, size);
      accumulate = dx.accumulate;
    }
    program_.write(operand, gradient, accumulate, read.layout);
  }

  void descend(size_t i, uint8_t gradient) {
    const Instruction& term = op_.terms_[i];
    if (term.opcode == Opcode::kRead) return write_gradient(term, gradient);
    if (wanted_[term.a]) descend(term.a, times_slope(i, 0, gradient));
    if (term.functor->binary && wanted_[term.b]) descend(term.b, times_slope(i, 1, gradient));
  }

  uint8_t times_slope(size_t i, size_t side, uint8_t gradient) {
    const Instruction& term = op_.terms_[i];
    // A device may leave a result in the operand that it is written to. If that is then added to,
    // the result is lost to the other side.
    const bool is_at_risk = writes_twice_ && term.functor->binary && side == 0;
    if (has_slope_one(term.functor, side) && !is_at_risk) return gradient;
    const SlopeReads reads = term.functor->slope_reads[side];
    Instruction slope = bound(term);
    slope.opcode = side == 0 ? Opcode::kGradientA : Opcode::kGradientB;
    slope.a = reads.a ? value_of(term.a) : gradient;
    slope.b = reads.b ? value_of(term.b) : gradient;
    slope.y = reads.y ? value_of(i) : gradient;
    slope.dy = gradient;
    return program_.add(slope);
  }

  const ElementwiseOp& op_;
  Call& call_;
  Program program_;
  /// By term: whether a wanted argument lies under it, and where the program has its value.
  bool wanted_[kMaxTerms] = {};
  uint8_t value_[kMaxTerms];
  /// By argument.
  uint8_t x_operand_[kMaxArguments];
  uint8_t dx_operand_[kMaxArguments];
  uint32_t strided_ = 0;
  bool writes_twice_ = false;
};

void ElementwiseOp::backward(Call& call) const { BackwardWriter(*this, call).run(); }

Dim broadcast_dim(const Dim& a, const Dim& b) {
  Dim result = a;
  result.resize(std::max(a.nd, b.nd));
  for (unsigned axis = 0; axis < result.nd; ++axis) {
    check(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1, a, " and ", b, " differ along axis ",
          axis, "; make the extents equal, or one of them 1");
    result.d[axis] = std::max(a[axis], b[axis]);
  }
  result.bd = common_batch({a, b});
  return result;
}

Dim MapOp::dim_forward(Span<Dim> xs) {
  const Dim result = functor_->binary ? broadcast_dim(xs[0], xs[1]) : xs[0];
  loop(checked_size(result));
  const uint8_t inputs = functor_->binary ? 2 : 1;
  for (uint8_t i = 0; i < inputs; ++i) {
    layouts_[i] = Layout::broadcast(xs[i], result);
    read(i, layouts_[i]);
  }
  Instruction term = Instruction::apply(*functor_, 0, inputs - 1);
  if (functor_->has_constant) term.operand = inputs;
  add(term);
  return result;
}

Dim MapAlikeOp::dim_forward(Span<Dim> xs) {
  check(same_axes(xs[0], xs[1]), xs[0], " and ", xs[1], " differ; give both the same shape");
  return MapOp::dim_forward(xs);
}

std::string MapOp::as_string(const char* function, Span<std::string> arguments) const {
  if (functor_ != &functor_of<math::SubtractFrom>()) return Op::as_string(function, arguments);
  return Op::as_string(function, {arguments[1], arguments[0]});  // The number stands first.
}

uint8_t FusedOp::add_formula(const ElementwiseOp& op, const Parts& parts, size_t first_wire) {
  needs_host |= op.needs_host;
  // Where the wires of each argument begin.
  size_t wires[kMaxArguments + 1] = {first_wire};
  for (size_t i = 0; i < op.arity(); ++i)
    wires[i + 1] = wires[i] + (parts[i] != nullptr ? parts[i]->arity() : 1);
  uint8_t positions[kMaxTerms] = {};
  for (size_t i = 0; i < op.term_count_; ++i) {
    Instruction term = op.terms_[i];
    if (term.opcode == Opcode::kValue) {
      term.a = positions[term.a];
      term.b = positions[term.b];
    }
    if (term.operand == Instruction::kNoOperand) {
      positions[i] = add(term);
    } else if (const ElementwiseOp* part = parts[term.operand]) {
      positions[i] = add_formula(*part, {}, wires[term.operand]);
    } else {
      term.operand = wire(wires[term.operand]);
      positions[i] = add(term);
    }
  }
  return positions[op.term_count_ - 1];
}

Dim FusedOp::dim_forward(Span<Dim> /*xs*/) {
  loop(root_->steps_);
  sum_layout_ = root_->sum_layout_;
  add_formula(*root_, {first_, second_}, 0);
  return root_->dim();
}

}  // namespace dynet::detail
