#include "dynet_lite/ops/inputs.h"

#include <algorithm>

#include "dynet_lite/nodes/indices.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/transfer.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

Expression input(ComputationGraph& g, real value, Pointer<Device> device) {
  return compose(g, [&] {
    return add_leaf<StoredOp>(g, keep<float>(g, {&value, 1}), Dim({1}), &device_or_default(device));
  });
}

Expression input(ComputationGraph& g, Pointer<const real> value, Device* device) {
  return compose(g, [&] {
    check(value != nullptr, "the pointer to the value is null");
    return add_leaf<BoundOp>(g, value, Dim({1}), &device_or_default(device));
  });
}

Expression input(ComputationGraph& g, const Dim& d, const std::vector<float>& values,
                 Pointer<Device> device) {
  return compose(g, [&] {
    const size_t size = checked_size(d);
    // Spare examples are fine: programs reuse a full buffer for a last, shorter minibatch.
    const bool fits =
        values.size() == size || (values.size() > size && values.size() % d.batch_size() == 0);
    check(fits, "there are ", values.size(), " values but ", d, " needs ", size,
          "; give one for each element");
    return add_leaf<StoredOp>(g, keep<float>(g, {values.data(), size}), d,
                              &device_or_default(device));
  });
}

Expression input(ComputationGraph& g, const Dim& d, Pointer<const std::vector<float>> values,
                 Device* device) {
  return compose(g, [&] {
    check(values != nullptr, "the pointer to the values is null");
    return add_leaf<BoundVectorOp>(g, values, d, &device_or_default(device));
  });
}

Expression input(ComputationGraph& g, const Dim& d, const std::vector<unsigned>& positions,
                 const std::vector<float>& values, float others, Device* device) {
  return compose(g, [&] {
    check(positions.size() == values.size(), "there are ", positions.size(), " positions but ",
          values.size(), " values; give one value for each position");
    const size_t size = checked_size(d);
    check_in_range(positions, d.size());
    float* dense = g.workspace().tape.data.floats(size);
    std::fill_n(dense, size, others);
    for (size_t i = 0; i < positions.size(); ++i) dense[positions[i]] = values[i];
    return add_leaf<StoredOp>(g, dense, d, &device_or_default(device));
  });
}

Expression one_hot(ComputationGraph& g, unsigned size, const Indices& indices, Device* device) {
  return compose(g, [&] {
    const Expression like = add_leaf<ShapeOp>(g, nullptr, Dim({size}), &device_or_default(device));
    return add<OneHotOp>({like, add_indices(g, indices, size)}, 0U);
  });
}

Expression constant(ComputationGraph& g, const Dim& d, float value, Device* device) {
  return compose(g, [&] {
    return add_leaf<ConstantOp>(g, keep<float>(g, {&value, 1}), d, &device_or_default(device));
  });
}

Expression zeros(ComputationGraph& g, const Dim& d, Device* device) {
  return compose(g, [&] { return constant(g, d, 0.F, device); });
}

Expression ones(ComputationGraph& g, const Dim& d, Device* device) {
  return compose(g, [&] { return constant(g, d, 1.F, device); });
}

Expression to_device(const Expression& x, Device* device) {
  Device* target = &device_or_default(device);
  return op_of(x).shape->device == target ? x : add<TransferOp>(x, target);
}

void detail::pull_back(const TransferOp& /*op*/, Pullback& at) {
  at.give(0, to_device(at.dy, at.x(0).device()));
}

}  // namespace dynet
