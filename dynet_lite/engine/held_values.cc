#include "dynet_lite/engine/held_values.h"

#include <algorithm>

namespace dynet::detail {

const float* HeldValues::hold(NodeId node) {
  const float* value = values_.value(node);
  if (pins_.size() <= node) pins_.resize(size_t{node} + 1);
  if (!pins_[node].held) nodes_.push_back(node);
  pins_[node].held = true;
  return repeated_ ? move_to_pin(node) : value;
}

const float* HeldValues::move_to_pin(NodeId node) {
  Pin& pin = pins_[node];
  const float* value = values_.value(node);
  // A parameter or an input that is read in place does not move.
  if (value == pin.v || !values_.owns_value(node)) return value;
  const size_t size = values_.size_of(node);
  Device& device = *values_.tape.op(node).shape->device;
  if (pin.capacity < size) {
    const size_t capacity = std::max(size, 2 * pin.capacity);
    pin = {memory_.on(device).open(node).floats(capacity), capacity, true};
  }
  device.copy(pin.v, value, size * sizeof(float));
  values_.rebind(node, pin.v);
  return pin.v;
}

void HeldValues::invalidate() {
  if (repeated_ || nodes_.empty()) return values_.revert(0);
  for (const NodeId node : nodes_) {
    const float* value = values_.value(node);
    if (values_.owns_value(node))
      pins_[node] = {const_cast<float*>(value), values_.size_of(node), true};
  }
  values_.retire();
  repeated_ = true;
}

void HeldValues::refresh() {
  for (const NodeId node : nodes_) {
    if (node < values_.evaluated()) move_to_pin(node);
  }
}

void HeldValues::revert(NodeId end, size_t since) {
  size_t kept = since;
  for (size_t i = since; i < nodes_.size(); ++i) {
    if (nodes_[i] < end) {
      nodes_[kept++] = nodes_[i];
    } else {
      pins_[nodes_[i]] = {};
    }
  }
  nodes_.resize(kept);
  memory_.for_each([&](ValuePool& pool) { pool.revert(end); });
}

void HeldValues::reset() {
  revert(0, 0);
  repeated_ = false;
}

}  // namespace dynet::detail
