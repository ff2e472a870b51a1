#include "dynet_lite/engine/body.h"

#include <map>
#include <set>

#include "dynet_lite/engine/planner.h"
#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/steps.h"

namespace dynet::detail {
namespace {

/// What to copy in a node's place: a node whose op it takes, on these arguments.
struct Original {
  NodeId node;
  std::vector<NodeId> arguments;
};

Original original_of(const Tape& source, NodeId node, Body::For use) {
  const Span<NodeId> own = source.arguments(node);
  if (use == Body::For::kPopulation || !source.op(node).makes_members)
    return {node, {own.begin(), own.end()}};
  const Span<NodeId> product = unperturbed_arguments(source, node);
  check(!product.empty(), "it needs a population");
  Original original{own[0], {product[0] + 1, product[1]}};
  if (product.size() == 3) original.arguments.push_back(product[2] + 1);
  return original;
}

}  // namespace

Span<NodeId> unperturbed_arguments(const Tape& tape, NodeId node) {
  if (!tape.op(node).is<PerturbedProductOp>()) return {};
  const NodeId product = tape.arguments(node)[0];
  return tape.op(product).kind == Op::Kind::kAffine ? tape.arguments(product) : Span<NodeId>();
}

Body::Body(const Tape& source, const Region& region, For use)
    : argument_count(region.arguments.size()) {
  std::map<NodeId, NodeId> copies;
  const bool is_alone = use == For::kOneMember;
  for (const NodeId argument : region.arguments) {
    const Shape& shape = *source.op(argument).shape;
    const Op& op =
        tape.table.find_leaf<ArgumentOp>(shape.dim, is_alone ? &host_device() : shape.device,
                                         shape.type, shape.index_limit, shape.varies && !is_alone);
    tape.prepare(0);
    copies[argument] = tape.append(op, nullptr, source.node(argument).function);
  }

  std::set<NodeId> needed(region.results.begin(), region.results.end());
  for (size_t i = region.nodes.size(); i-- > 0;) {
    if (!needed.contains(region.nodes[i])) continue;
    for (const NodeId argument : original_of(source, region.nodes[i], use).arguments)
      needed.insert(argument);
  }
  for (const NodeId node : region.nodes) {
    if (source.op(node).arity() == 0) copies[node] = tape.append_copy(source, node, {});
  }
  first_computed = tape.size();
  for (const NodeId node : region.nodes) {
    if (source.op(node).arity() == 0 || !needed.contains(node)) continue;
    Original original = original_of(source, node, use);
    for (NodeId& argument : original.arguments) argument = copies.at(argument);
    copies[node] = tape.append_copy(source, original.node, original.arguments);
  }
  for (const NodeId result : region.results)
    results.push_back(tape.append_view(copies.at(result), "scan"));
  plan = Planner().plan_once(tape, first_computed, tape.size(), Schedule::kFused);
}

}  // namespace dynet::detail
