#pragma once

#include <mutex>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// Moves a parameter a share of the way to its argument, each time that it is computed, except
/// where that is not finite. Its result is 0, for a later node to add so that the op is not
/// dropped.
class RunningMeanOp final : public Op {
 public:
  /// The id tells the storage from an earlier one at the same address.
  RunningMeanOp(ParameterStorageBase* storage, uint64_t /*id*/, float share) : share_(share) {
    parameter = storage;
    device = storage->device;
    stops_gradient = true;
  }

  Dim dim_forward(Span<Dim> xs) override {
    check(xs[0].size() == parameter->size(), xs[0], " does not fit ", parameter->name);
    return {1};
  }

  void forward(Call& call) const override {
    const std::lock_guard lock(parameter->gradient_mutex);
    float* mean = parameter->whole_values().v;
    for (size_t copy = 0; copy < call.copies; ++copy) {
      Program step(x_size(0), 1);
      const uint8_t sample = step.load(call.x(0) + copy * x_size(0));
      const uint8_t gap = step.apply(functor_of<math::Subtract>(), sample, step.load(mean));
      const uint8_t zero_if_finite = step.apply(functor_of<math::Subtract>(), gap, gap);
      const uint8_t finite = step.apply(functor_of<math::Equal>(), zero_if_finite, zero_if_finite);
      const uint8_t taken = step.apply(functor_of<math::Masked>(), gap, finite);
      step.store(mean, step.map(functor_of<math::Scale>(), taken, share_), true);
      call.device.run(step);
    }
    call.device.fill(call.out, call.copies, 0.F);
    parameter->mark_weights_changed();
  }

 private:
  float share_;
};

}  // namespace dynet::detail
