// The derivative rule of every ElementwiseOp: the chain rule down its formula.

#include <array>
#include <cstring>

#include "dynet_lite/nodes/random.h"
#include "dynet_lite/ops/pullback.h"
#include "dynet_lite/ops/traced.h"

namespace dynet::detail {
namespace {

using math::Traced;

/// The arguments of a functor's slope, and its value. Those that it does not read are empty.
struct SlopeArguments {
  Expression a, b, y;
  float constant = 0;
};

template <template <class> class F>
Traced traced_slope(size_t i, const SlopeArguments& at) {
  const auto functor = make_functor<F<Traced>>(at.constant);
  return i == 0 ? evaluate_part<FunctorPart::kSlopeA, F<Traced>, Traced>(functor, at.a, at.b, at.y)
                : evaluate_part<FunctorPart::kSlopeB, F<Traced>, Traced>(functor, at.a, at.b, at.y);
}

template <template <class> class... Functors>
constexpr auto traced_slopes(math::FunctorList<Functors...> /*list*/) {
  return std::array{&traced_slope<Functors>...};
}

Traced slope_of(const Functor& functor, size_t i, const SlopeArguments& at) {
  static constexpr auto kSlopes = traced_slopes(math::BuiltInFunctors());
  if (functor.loops == nullptr) return kSlopes[functor.index](i, at);
  const auto& own = static_cast<const OwnFunctor&>(functor);
  check(own.slope_expression != nullptr, "the functor ", own.name,
        " has no derivative rule; give it a slope_expression");
  std::vector<Expression> xs = {at.a, at.b};
  xs.resize(functor.binary ? 2 : 1);
  return own.slope_expression(at.constant, xs, at.y, i);
}

class FormulaRule {
 public:
  FormulaRule(const ElementwiseOp& op, Pullback& at)
      : op_(op), at_(at), terms_(op.formula()), loop_(op.sum_layout() ? op.x_dim(0) : op.dim()) {
    for (size_t i = 0; i < terms_.size(); ++i) {
      const Instruction& term = terms_[i];
      wanted_[i] = term.opcode == Opcode::kValue
                       ? wanted_[term.a] || wanted_[term.b]
                       : term.opcode == Opcode::kRead && at.wants(term.operand);
    }
  }

  void run() {
    const size_t root = terms_.size() - 1;
    if (!wanted_[root]) return;
    const Layout* sum = op_.sum_layout();
    if (sum == nullptr) values_[root] = at_.y;
    descend(root, sum != nullptr ? read(at_.dy, *sum) : at_.dy);
  }

 private:
  using Way = StridedOp::Way;

  Expression read(const Expression& x, const Layout& layout) const {
    return add<StridedOp>(x, x.dim(), layout, loop_, Way::kRead);
  }

  /// Whether a read only broadcasts its argument, as any op on that does by itself.
  bool broadcasts(const Instruction& term) const {
    const Dim& dim = op_.x_dim(term.operand);
    for (unsigned axis = 0; axis <= kBatchAxis; ++axis) {
      const uint32_t extent = AroundAxis(dim, axis).extent;
      if (extent != 1 && extent != AroundAxis(loop_, axis).extent) return false;
    }
    const Layout broadcast = Layout::broadcast(dim, loop_);
    return std::memcmp(term.layout, &broadcast, sizeof broadcast) == 0;
  }

  float constant_of(const Instruction& term) const {
    if (term.operand == Instruction::kNoOperand) return term.constant;
    return *static_cast<const float*>(at_.y.workspace->tape.node(at_.x(term.operand).i).source);
  }

  /// In a shape that broadcasts to the loop's.
  Expression value_of(size_t i) {
    if (values_[i].pg != nullptr) return values_[i];
    const Instruction& term = terms_[i];
    if (term.opcode == Opcode::kValue) {
      const Expression xs[] = {value_of(term.a), value_of(term.b)};
      const Span<Expression> used(xs, term.functor->binary ? 2 : 1);
      return values_[i] = map(*term.functor, used, constant_of(term), "grad");
    }
    const Expression x = at_.x(term.operand);
    if (term.opcode == Opcode::kNoise) {
      const Expression shape = add_leaf<ShapeOp>(*x.pg, nullptr, loop_, at_.y.device());
      return values_[i] = add<NoiseOp>({shape, x}, NoiseOp::Use::kAlone, AxisSet{0});
    }
    if (term.layout == nullptr) return values_[i] = with_dim(x, loop_);
    return values_[i] = broadcasts(term) ? x : read(x, *term.layout);
  }

  void descend(size_t i, const Expression& dy) {
    const Instruction& term = terms_[i];
    if (term.opcode == Opcode::kRead) {
      if (term.layout == nullptr) return at_.give(term.operand, dy);
      const Dim& dim = op_.x_dim(term.operand);
      return at_.give(term.operand, add<StridedOp>(dy, dy.dim(), *term.layout, dim, Way::kSum));
    }
    for (size_t side = 0; side < (term.functor->binary ? 2 : 1); ++side) {
      const uint8_t input = side == 0 ? term.a : term.b;
      if (!wanted_[input]) continue;
      const Traced gradient = times_slope(i, side, dy);
      if (!gradient.is(0)) descend(input, gradient.node());
    }
  }

  Traced times_slope(size_t i, size_t side, const Expression& dy) {
    const Instruction& term = terms_[i];
    if (term.functor == &functor_of<math::Tanh>())
      return map<math::TanhGradient>({value_of(i), dy});
    if (term.functor == &functor_of<math::TanhGradient>() && side == 1)
      return map<math::TanhGradient>({value_of(term.a), dy});
    const SlopeReads reads = term.functor->slope_reads[side];
    const auto value_if = [&](bool read, size_t at) { return read ? value_of(at) : Expression(); };
    const SlopeArguments point{value_if(reads.a, term.a), value_if(reads.b, term.b),
                               value_if(reads.y, i), constant_of(term)};
    const Traced slope = slope_of(*term.functor, side, point);
    if (!slope.value.is_number) return strong_product(slope, Traced(dy));
    return slope.is(0) ? slope : slope.is(1) ? Traced(dy) : slope * dy;
  }

  const ElementwiseOp& op_;
  Pullback& at_;
  const Span<Instruction> terms_;
  /// The shape that has an element for each step of the op's loop.
  const Dim loop_;
  bool wanted_[ElementwiseOp::kMaxTerms] = {};
  Expression values_[ElementwiseOp::kMaxTerms];
};

}  // namespace

void pull_back(const ElementwiseOp& op, Pullback& at) { FormulaRule(op, at).run(); }

}  // namespace dynet::detail
