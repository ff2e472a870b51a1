#include "dynet_lite/ops/pullback.h"

#include <algorithm>
#include <utility>

#include "dynet_lite/graph/user_op.h"
#include "dynet_lite/ops/composing.h"

namespace dynet::detail {
namespace {

template <class OpType>
bool pull_back_as(const Op& op, Pullback& at) {
  const auto* typed = dynamic_cast<const OpType*>(&op);
  if (typed != nullptr) pull_back(*typed, at);
  return typed != nullptr;
}

template <class... Ops>
void apply_rule(OpList<Ops...> /*list*/, const Op& op, Pullback& at) {
  if ((pull_back_as<Ops>(op, at) || ...)) return;
  const Node* node = user_node_of(op);
  for (unsigned i = 0; i < op.arity(); ++i) {
    if (!at.wants(i)) continue;
    const Expression gradient =
        node != nullptr ? node->pull_back(at.arguments(), at.y, at.dy, i) : Expression();
    check(gradient.pg != nullptr, at.y.workspace->tape.describe(at.y.i),
          " has no derivative rule; override its pull_back");
    at.give(i, gradient);
  }
}

/// Undoes the broadcasting of a value of the shape `dim`.
Expression sum_to(const Expression& gradient, const Dim& dim) {
  const Dim given = gradient.dim();
  if (given.size() == dim.size()) return with_dim(gradient, dim);
  AxisSet axes = given.bd != dim.bd ? kBatchOnly : 0;
  for (unsigned axis = 0; axis < given.nd; ++axis) axes |= AxisSet{dim[axis] == 1} << axis;
  return with_dim(sum_over(gradient, axes, SumOp::Axes::kKept), dim);
}

Expression as_columns(const Expression& x) {
  return with_dim(x, {x.dim().rows(), x.dim().size() / x.dim().rows()});
}

Expression side_by_side(const std::vector<Expression>& xs) {
  return xs.size() == 1 ? xs[0] : concatenate_cols(xs);
}

}  // namespace

Pullback::Pullback(Span<Expression> sources, NodeId first)
    : graph_(*sources[0].pg), tape_(graph_.workspace().tape), first_(first), states_(tape_.size()) {
  for (const Expression& source : sources) {
    // Products read a member's weights as the stored ones plus an offset.
    const bool is_members = source.i >= first && tape_.op(source.i).kind == Op::Kind::kOnDemand;
    sources_.push_back(is_members ? tape_.arguments(source.i)[0] : source.i);
    states_[sources_.back()].depends = true;
  }
  const auto depends = [&](NodeId node) { return states_[node].depends; };
  for (NodeId node = first; node < tape_.size(); ++node) {
    const Op& op = tape_.op(node);
    if (op.stops_gradient || !op.shape->holds_floats()) continue;
    states_[node].depends |=
        std::ranges::any_of(tape_.arguments(node), depends) || table_of(op) != kNone;
  }
}

NodeId Pullback::table_of(const Op& op) const {
  if (op.parameter == nullptr || op.is_parameter()) return kNone;
  const auto found = std::ranges::find_if(sources_, [&](NodeId source) {
    const Op& other = tape_.op(source);
    return other.is_parameter() && other.parameter == op.parameter && other.trains == op.trains;
  });
  return found != sources_.end() ? *found : kNone;
}

std::vector<Expression> Pullback::run(Span<Expression> outputs, Span<Expression> cotangents) {
  for (State& state : states_) state.first_term = kNone;
  terms_.clear();
  for (size_t i = 0; i < outputs.size(); ++i) {
    states_[outputs[i].i].matters = true;
    add_term(outputs[i].i, cotangents[i]);
  }
  for (auto node = static_cast<NodeId>(states_.size()); node-- > first_;) {
    if (!states_[node].matters) continue;
    const Op& op = tape_.op(node);
    y = {&graph_, node};
    if (tape_.is_watched(node)) add<FixedShapeOp>(y, op.dim());
    bool is_wanted = table_of(op) != kNone;
    for (const NodeId argument : tape_.arguments(node)) {
      states_[argument].matters = true;
      is_wanted |= states_[argument].depends;
    }
    if (!is_wanted || op.stops_gradient || states_[node].first_term == kNone) continue;
    dy = cotangent_of(node);
    apply_rule(OpsWithRules(), op, *this);
  }
  std::vector<Expression> gradients;
  gradients.reserve(sources_.size());
  for (const NodeId source : sources_) gradients.push_back(cotangent_of(source));
  return gradients;
}

std::vector<Expression> Pullback::arguments() const {
  std::vector<Expression> all;
  for (const NodeId node : tape_.arguments(y.i)) all.emplace_back(&graph_, node);
  return all;
}

void Pullback::add_term(NodeId node, const Expression& gradient) {
  const NodeId term = sum_to(gradient, tape_.op(node).dim()).i;
  terms_.push_back({term, kNone, std::exchange(states_[node].first_term, terms_.size())});
}

void Pullback::give_outer_product(size_t i, const Expression& left, const Expression& right) {
  const NodeId first = as_columns(left).i;
  const NodeId second = as_columns(right).i;
  terms_.push_back({first, second, std::exchange(states_[argument(i)].first_term, terms_.size())});
}

void Pullback::give_to_table(const Expression& gradient) {
  add_term(table_of(tape_.op(y.i)), gradient);
}

Expression Pullback::transposed(const Expression& x) {
  NodeId& known = states_[x.i].transposed;
  if (known == kNone) known = transpose(x).i;
  return {&graph_, known};
}

Expression Pullback::cotangent_of(NodeId node) {
  const Shape& shape = *tape_.op(node).shape;
  std::vector<Expression> sums, lefts, rights;
  for (uint32_t i = std::exchange(states_[node].first_term, kNone); i != kNone;
       i = terms_[i].next) {
    const Term& term = terms_[i];
    (term.right == kNone ? sums : lefts).emplace_back(&graph_, term.left);
    if (term.right != kNone) rights.emplace_back(&graph_, term.right);
  }
  if (!lefts.empty()) {
    const Expression left = side_by_side(lefts);
    const Expression product = add<BatchedProductOp>({left, transpose(side_by_side(rights))});
    sums.push_back(with_dim(product, shape.dim));
  }
  if (sums.empty()) sums.push_back(zeros(graph_, shape.dim, shape.device));
  const Expression total = sums.size() == 1 ? sums[0] : sum(sums);
  add_term(node, total);
  return total;
}

}  // namespace dynet::detail
