#include "dynet_lite/ops/inputs.h"

#include <algorithm>

#include "dynet_lite/engine/building.h"
#include "dynet_lite/nodes/transfer.h"

namespace dynet {

using namespace detail;

namespace {

/// Adds an input that holds `value` throughout, after `edit` has changed what it will.
template <class Edit>
Expression add_edited(const char* name, ComputationGraph& g, const Dim& d, float value,
                      Device* device, const Edit& edit) {
  const size_t size = checked_size(name, d);
  float* values = g.workspace().tape.data.floats(size);
  std::fill_n(values, size, value);
  edit(values);
  return add_leaf<StoredOp>(name, g, values, d, &device_or_default(device));
}

Expression add_one_hot(ComputationGraph& g, unsigned size, Span<unsigned> indices, Device* device) {
  const Dim d({size}, static_cast<unsigned>(indices.size()));
  return add_edited("one_hot", g, d, 0.F, device, [&](float* values) {
    check_in_range("one_hot", indices, size);
    for (size_t i = 0; i < indices.size(); ++i) values[i * size + indices[i]] = 1;
  });
}

}  // namespace

Expression input(ComputationGraph& g, real value, Pointer<Device> device) {
  return add_leaf<StoredOp>("input", g, keep<float>(g, {&value, 1}), Dim({1}),
                            &device_or_default(device));
}

Expression input(ComputationGraph& g, Pointer<const real> value, Device* device) {
  require(value != nullptr, "input: the pointer to the value is null");
  return add_leaf<BoundOp>("input", g, value, Dim({1}), &device_or_default(device));
}

Expression input(ComputationGraph& g, const Dim& d, const std::vector<float>& values,
                 Pointer<Device> device) {
  const size_t size = checked_size("input", d);
  // Spare examples are fine: programs reuse a full buffer for a last, shorter minibatch.
  const bool fits =
      values.size() == size || (values.size() > size && values.size() % d.batch_size() == 0);
  require(fits, "input: there are ", values.size(), " values but ", d, " needs ", size,
          "; give one for each element");
  return add_leaf<StoredOp>("input", g, keep<float>(g, {values.data(), size}), d,
                            &device_or_default(device));
}

Expression input(ComputationGraph& g, const Dim& d, Pointer<const std::vector<float>> values,
                 Device* device) {
  require(values != nullptr, "input: the pointer to the values is null");
  return add_leaf<BoundVectorOp>("input", g, values, d, &device_or_default(device));
}

Expression input(ComputationGraph& g, const Dim& d, const std::vector<unsigned>& positions,
                 const std::vector<float>& values, float others, Device* device) {
  require(positions.size() == values.size(), "input: there are ", positions.size(),
          " positions but ", values.size(), " values; give one value for each position");
  return add_edited("input", g, d, others, device, [&](float* dense) {
    check_in_range("input", positions, d.size());
    for (size_t i = 0; i < positions.size(); ++i) dense[positions[i]] = values[i];
  });
}

Expression one_hot(ComputationGraph& g, unsigned size, unsigned index, Device* device) {
  return add_one_hot(g, size, {&index, 1}, device);
}

Expression one_hot(ComputationGraph& g, unsigned size, const std::vector<unsigned>& indices,
                   Device* device) {
  return add_one_hot(g, size, indices, device);
}

Expression constant(ComputationGraph& g, const Dim& d, float value, Device* device) {
  return add_leaf<ConstantOp>("constant", g, nullptr, d, value, &device_or_default(device));
}

Expression zeros(ComputationGraph& g, const Dim& d, Device* device) {
  return add_leaf<ConstantOp>("zeros", g, nullptr, d, 0.F, &device_or_default(device));
}

Expression ones(ComputationGraph& g, const Dim& d, Device* device) {
  return add_leaf<ConstantOp>("ones", g, nullptr, d, 1.F, &device_or_default(device));
}

Expression to_device(const Expression& x, Device* device) {
  Device* target = &device_or_default(device);
  return op_of("to_device", x).shape->device == target ? x
                                                       : add<TransferOp>("to_device", {x}, target);
}

}  // namespace dynet
