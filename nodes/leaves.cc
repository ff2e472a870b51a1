#include "dynet_lite/nodes/leaves.h"

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

std::string LeafOp::as_string(const std::vector<std::string>& /*arguments*/) const {
  return join(index_limit > 0 ? "data of " : "", name, '(', dim_, ')');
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

const float* ConstantOp::load(const Load& load) const {
  float* value = load.values.floats(size());
  load.device.fill(value, size(), value_);
  return value;
}

const float* BoundOp::load(const Load& load) const {
  if (index_limit > 0) {
    check_in_range(name, {static_cast<const unsigned*>(load.source), size()}, index_limit);
  }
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
  check_in_range(name, indices, index_limit);
  return upload(load, indices.data());
}

const float* BoundIndexListsOp::load(const Load& load) const {
  const auto& lists = *static_cast<const std::vector<std::vector<unsigned>>*>(load.source);
  check(lists.size() == dim().bd, "the bound vector has ", lists.size(), " lists but needs ",
        dim().bd, "; fill it before forward");
  const size_t length = dim().batch_size();
  float* value = load.values.floats(size());
  for (size_t i = 0; i < lists.size(); ++i) {
    check_list(name, lists[i], length, index_limit);
    load.device.copy(value + i * length, lists[i].data(), length * sizeof(unsigned));
  }
  return value;
}

const float* BoundCountOp::load(const Load& load) const {
  const auto count = static_cast<float>(*static_cast<const unsigned*>(load.source));
  return upload(load, &count);
}

const float* KeyOp::load(const Load& load) const {
  if (load.source != nullptr) return upload(load, load.source);
  const NoiseKey key = next_noise_key();
  return upload(load, &key);
}

ParameterOp::ParameterOp(ParameterStorageBase* storage, uint64_t /*id*/, bool trainable)
    : LeafOp(storage->whole_dim(), storage->device) {
  parameter = storage;
  trains = trainable;
}

std::string ParameterOp::as_string(const std::vector<std::string>& /*arguments*/) const {
  return join(name, '(', parameter->name, ' ', dim(), ')');
}

const float* ParameterOp::load(const Load& load) const {
  parameter->mark_read(trains);
  const float* stored = parameter->whole_values().v;
  if (parameter->pending_decay == 1) return stored;
  float* decayed = load.values.floats(size());
  scale(load.device, stored, parameter->pending_decay, decayed, size());
  return decayed;
}

void check_in_range(const char* op, Span<unsigned> indices, unsigned limit) {
  for (const unsigned index : indices) {
    require(index < limit, op, ": the index ", index, " is out of range for size ", limit,
            "; use 0 to ", limit - 1);
  }
}

void check_list(const char* op, Span<unsigned> indices, size_t length, unsigned limit) {
  require(indices.size() == length, op, ": a list has ", indices.size(), " indices; give it ",
          length);
  check_in_range(op, indices, limit);
}

}  // namespace dynet::detail
