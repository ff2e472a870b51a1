#include "dynet_lite/nodes/leaves.h"

#include <algorithm>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/nodes/indices.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

std::string LeafOp::as_string(const char* function, Span<std::string> /*arguments*/) const {
  return join(shape->holds_floats() ? "" : "data of ", function, '(', dim_, ')');
}

const float* LeafOp::upload(const Load& load, const void* host) const {
  float* value = load.values.floats(size());
  load.device.copy(value, host, size() * sizeof(float));
  return value;
}

const float* StoredOp::load(const Load& load) const {
  const bool in_place = load.device.type == DeviceType::CPU;
  return in_place ? static_cast<const float*>(load.source) : upload(load, load.source);
}

const float* ScalarOp::load(const Load& load) const {
  return static_cast<const float*>(load.source);
}

const float* ConstantOp::load(const Load& load) const {
  float* value = load.values.floats(size());
  load.device.fill(value, size(), *static_cast<const float*>(load.source));
  return value;
}

const float* BoundOp::load(const Load& load) const {
  if (type == DType::kIndex)
    check_in_range({static_cast<const unsigned*>(load.source), size()}, index_limit);
  return upload(load, load.source);
}

const float* BoundVectorOp::load(const Load& load) const {
  const auto& values = *static_cast<const std::vector<float>*>(load.source);
  check(values.size() >= size(), "the bound vector has ", values.size(), " values but ", dim(),
        " needs ", size(), "; fill it before forward");
  return upload(load, values.data());
}

const float* BoundIndicesOp::load(const Load& load) const {
  const auto& indices = *static_cast<const std::vector<unsigned>*>(load.source);
  check(indices.size() == size(), "the bound vector has ", indices.size(), " indices but needs ",
        size(), "; fill it before forward");
  check_in_range(indices, index_limit);
  return upload(load, indices.data());
}

const float* BoundIndexListsOp::load(const Load& load) const {
  const auto& lists = *static_cast<const std::vector<std::vector<unsigned>>*>(load.source);
  check(lists.size() == dim().bd, "the bound vector has ", lists.size(), " lists but needs ",
        dim().bd, "; fill it before forward");
  float* value = load.values.floats(size());
  copy_lists(lists, dim().batch_size(), index_limit, reinterpret_cast<unsigned*>(value));
  return value;
}

const float* DrawOp::load(const Load& load) const {
  auto& source = *static_cast<Source*>(const_cast<void*>(load.source));
  if (!source.keeps_key) source.draw.key = next_noise_key();
  return reinterpret_cast<const float*>(&source.draw);
}

ParameterOp::ParameterOp(ParameterStorageBase* storage, uint64_t /*id*/, bool trainable)
    : LeafOp(storage->whole_dim(), storage->device) {
  parameter = storage;
  trains = trainable;
}

std::string ParameterOp::as_string(const char* function, Span<std::string> /*arguments*/) const {
  return join(function, '(', parameter->name, ' ', dim(), ')');
}

const float* ParameterOp::load(const Load& load) const {
  parameter->mark_read(trains);
  const float* stored = parameter->whole_values().v;
  if (parameter->pending_decay == 1) return stored;
  float* decayed = load.values.floats(size());
  scale(load.device, stored, parameter->pending_decay, decayed, size());
  return decayed;
}

void copy_lists(Span<std::vector<unsigned>> lists, size_t length, unsigned limit, unsigned* to) {
  for (const std::vector<unsigned>& list : lists) {
    check(list.size() == length, "a list has ", list.size(), " indices; give it ", length);
    check_in_range(list, limit);
    to = std::copy(list.begin(), list.end(), to);
  }
}

}  // namespace dynet::detail
