#include "dynet_lite/engine/weight_reads.h"

#include <algorithm>

#include "dynet_lite/params/storage.h"

namespace dynet::detail {

void WeightReads::begin_run(NodeId first) {
  const uint64_t now = weight_clock.load(std::memory_order_relaxed);
  if (runs_.empty() || runs_.back().time != now) runs_.push_back({first, now});
}

void WeightReads::revert(NodeId count) {
  while (!runs_.empty() && runs_.back().first >= count) runs_.pop_back();
  while (!leaves_.empty() && leaves_.back() >= count) leaves_.pop_back();
}

bool WeightReads::any_changed() const {
  const uint64_t start = runs_.front().time;
  return weight_clock.load(std::memory_order_relaxed) != start &&
         std::ranges::any_of(
             leaves_, [&](NodeId leaf) { return tape_.op(leaf).parameter->version() > start; });
}

const ParameterStorageBase* WeightReads::changed_under(NodeId node) const {
  if (tape_.op(node).kind == Op::Kind::kView) return nullptr;  // It follows the weights.
  const uint64_t time = std::prev(std::ranges::upper_bound(runs_, node, {}, &Run::first))->time;
  for (const NodeId argument : tape_.arguments(node)) {
    const Op& source = tape_.op(tape_.viewed(argument));
    if (source.is_parameter() && source.parameter->version() > time) return source.parameter;
  }
  return nullptr;
}

}  // namespace dynet::detail
