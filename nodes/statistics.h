#pragma once

#include <mutex>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/nodes/op.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// An op on a running statistic. Argument 0 is the graph's previous one on that statistic, whose
/// value is not used: it only makes them run in the order in which they were added.
class StatisticOp : public Op {
 protected:
  explicit StatisticOp(ParameterStorageBase* storage) {
    parameter = storage;
    device = storage->device;
    stops_gradient = true;
  }
};

/// A copy of the statistic.
class ReadStatisticOp final : public StatisticOp {
 public:
  /// The id tells the storage from an earlier one at the same address.
  ReadStatisticOp(ParameterStorageBase* storage, uint64_t /*id*/) : StatisticOp(storage) {}

  Dim dim_forward(Span<Dim> /*xs*/) override { return parameter->whole_dim(); }
  void forward(Call& call) const override {
    call.device.move({parameter->whole_values().v, 0, {call.out}, size(), size(), call.copies});
  }
};

/// Moves the statistic a share of the way to argument 1, each time that it is computed, except
/// where that is not finite. Its result is 0, for a later node to add so that the op is not
/// dropped.
class RunningMeanOp final : public StatisticOp {
 public:
  RunningMeanOp(ParameterStorageBase* storage, uint64_t /*id*/, float share)
      : StatisticOp(storage), share_(share) {}

  Dim dim_forward(Span<Dim> xs) override {
    check(xs[1].size() == parameter->size(), xs[1], " does not fit ", parameter->name);
    return {1};
  }

  void forward(Call& call) const override {
    const std::lock_guard lock(parameter->gradient_mutex);
    float* mean = parameter->whole_values().v;
    for (size_t copy = 0; copy < call.copies; ++copy) {
      Program step(x_size(1), 1);
      const uint8_t sample = step.load(call.x(1) + copy * x_size(1));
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
