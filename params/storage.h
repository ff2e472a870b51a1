#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/update.h"
#include "dynet_lite/devices/util/mutex.h"
#include "dynet_lite/params/row_set.h"
#include "dynet_lite/params/row_views.h"
#include "dynet_lite/params/weight_decay.h"

namespace dynet {

class ParameterCollection;
struct LookupParameterStorage;

namespace detail {

/// Advances whenever any parameter's weights are written.
extern std::atomic<uint64_t> weight_clock;

/// Whether parameters made from now on are shared with forked processes.
extern bool share_parameters;

/// Why an update must not follow a gradient, although it may be finite.
enum class GradientFault : uint8_t { kNone, kNanLoss, kFailedBackward };

}  // namespace detail

/// What a parameter and a lookup table have in common: named weights and their gradient.
struct ParameterStorageBase {
  ParameterStorageBase(const ParameterStorageBase&) = delete;
  ParameterStorageBase& operator=(const ParameterStorageBase&) = delete;
  virtual ~ParameterStorageBase();

  /// Multiplies the weights by `factor`.
  void scale_parameters(float factor);
  /// Multiplies the gradient by `factor`.
  void scale_gradient(float factor);
  /// Sets the weights and the gradient to 0.
  void zero();
  /// Sets the gradient to 0.
  virtual void clear() = 0;
  /// Adds a tensor with as many elements as the weights to the gradient.
  void accumulate_grad(const Tensor& gradient);
  /// Writes the sum of the squares of the weights.
  void squared_l2norm(float* result) const;
  /// Writes the sum of the squares of the gradient.
  void g_squared_l2norm(float* result) const;
  /// The sum of the squares of the weights, which may be too large for a float.
  double squared_weight_norm() const;
  /// Whether trainers change the weights.
  bool is_updated() const { return updated; }
  /// Whether it is updated and has any weights, so that training has something to change.
  bool is_trainable() const { return updated && size() > 0; }
  /// Whether anything was added to the gradient since it was last cleared.
  bool has_grad() const { return nonzero_grad; }
  /// The number of weights.
  size_t size() const { return whole_dim().size(); }

  /// All the weights as stored. A table's rows are the last axis.
  Tensor whole_values() const { return {whole_dim_, weights_.floats(), device, DeviceMempool::PS}; }
  /// All of the gradient, in the shape of whole_values().
  Tensor whole_gradient() const {
    return {whole_dim_, gradient_.floats(), device, DeviceMempool::PS};
  }
  /// The shape of all the weights. A table's rows are the last axis.
  const Dim& whole_dim() const { return whole_dim_; }
  /// Records that any element of the gradient may be nonzero.
  virtual void mark_whole_gradient() { nonzero_grad = true; }
  /// Records that the backward pass with this number adds to the gradient. Hold `gradient_mutex`.
  void begin_backward(uint64_t pass);
  /// Takes back what a failed pass added, or if others have added too, makes the update refuse it.
  void undo_backward(uint64_t pass);
  /// Records for the next update that a graph has read the weights. Any thread may call it.
  void mark_read(bool trains) {
    std::atomic<bool>& mark = trains ? read_as_variable : read_as_constant;
    if (!mark.load(std::memory_order_relaxed)) mark.store(true, std::memory_order_relaxed);
  }
  /// The weights and the part of the gradient that may be nonzero.
  virtual detail::UpdateTarget touched_part() const;
  /// Calls visit(floats, count) for each run of the gradient that may be nonzero.
  template <class Visit>
  void for_each_gradient_run(const Visit& visit) const {
    const detail::UpdateTarget part = touched_part();
    for (size_t i = 0; i < part.row_count; ++i)
      visit(part.gradient + (part.rows != nullptr ? part.rows[i] : i) * part.row_size,
            part.row_size);
  }
  /// Records that the true weights were written, so that no graph mixes the old with the new.
  void mark_weights_changed(uint64_t time = ++detail::weight_clock) {
    version_.store(time, std::memory_order_relaxed);
  }
  /// The time, on the weight clock, at which the weights were last written.
  uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  /// Takes weights, from the host or its device, whose true values are `scale` times as large.
  void restore(const void* stored, float scale = 1);
  /// Multiplies the stored weights by `pending_decay`, which becomes 1.
  void apply_pending_decay();
  /// Multiplies the true weights by `factor`, from 0 to 1, as cheaply as it can.
  virtual void decay(float factor) { scale_stored(factor); }
  /// 1 - λ of its collection.
  float decay_factor() const { return weight_decay ? 1 - weight_decay->get_lambda() : 1; }
  /// Moves the weights a `share` of the way to those of `source`: 1 copies them.
  void blend(const ParameterStorageBase& source, float share);
  /// Throws unless `source` can be copied into this.
  void require_shape_of(const ParameterStorageBase& source) const;

  /// With its collections, as in "/encoder/w".
  std::string name;
  /// Whether trainers change it.
  bool updated = true;
  /// Whether it is a running statistic, which stays frozen when its collection is thawed.
  bool is_statistic = false;
  /// Whether it is a filter whose axes are in PyTorch's order.
  bool is_pytorch_filter = false;
  /// Whether anything was added to the gradient since it was last cleared.
  bool nonzero_grad = false;
  /// Lasts until the gradient is cleared.
  detail::GradientFault gradient_fault = detail::GradientFault::kNone;
  /// Whether graphs have read the weights in each way since the last update.
  std::atomic<bool> read_as_constant{false}, read_as_variable{false};
  /// The true weights are the stored ones times this. Only a table lets weight decay build up here,
  /// so that an update need not touch the rows that were not used.
  float pending_decay = 1;
  /// A handle to the root collection, or null once that is gone.
  ParameterCollection* owner = nullptr;
  /// The weight decay of the collection that it was added to.
  std::shared_ptr<const L2WeightDecay> weight_decay;
  /// This storage if it is a lookup table, or else null.
  LookupParameterStorage* table = nullptr;
  /// Where the weights and the gradient lie.
  Device* device;
  /// Whether forked processes share the weights. Each has its own gradient.
  const bool shared;
  /// Never given to another parameter of this process.
  const uint64_t id;
  /// Held while a graph adds to the gradient.
  detail::Mutex gradient_mutex;

 protected:
  ParameterStorageBase(const Dim& dim, std::string full_name, Device* where);
  void scale_stored(float factor);

 private:
  Dim whole_dim_;
  detail::Buffer weights_;
  detail::Buffer gradient_;
  std::atomic<uint64_t> version_{0};
  /// The pass that alone has added to the gradient since it was cleared, or 0.
  uint64_t only_pass_ = 0;
  bool gradient_is_resident_ = false;
};

/// A dense parameter.
struct ParameterStorage final : ParameterStorageBase {
  /// Weights of 0. Programs call add_parameters instead.
  ParameterStorage(const Dim& shape, std::string full_name, Device* where);

  void clear() override;
  /// Takes the weights of a parameter of the same shape.
  void copy(const ParameterStorage& source) { blend(source, 1); }
  /// Clamps each weight to the range from `left` to `right`.
  void clip(float left, float right);
  /// Sets all the weights, in column-major order.
  void set_value(const std::vector<float>& weights);

  /// The shape, the weights and their gradient.
  Dim dim;
  Tensor values;
  Tensor g;
};

/// A table of rows of one shape, whose gradient is sparse.
struct LookupParameterStorage final : ParameterStorageBase {
  /// Weights of 0. Programs call add_lookup_parameters instead.
  LookupParameterStorage(unsigned rows, const Dim& row_dim, std::string full_name, Device* where);

  void clear() override;
  /// Takes the weights of a table of the same shape.
  void copy(const LookupParameterStorage& source) { blend(source, 1); }
  /// Sets the weights of one row.
  void initialize(unsigned row, const std::vector<float>& weights);
  using ParameterStorageBase::accumulate_grad;
  /// Adds a tensor of the shape of a row to the gradient of that row.
  void accumulate_grad(unsigned row, const Tensor& gradient);
  void mark_whole_gradient() override { nonzero_grad = all_updated = true; }
  detail::UpdateTarget touched_part() const override;
  void decay(float factor) override;

  /// The whole table and its gradient, with the rows along the last axis.
  Dim all_dim;
  Tensor all_values;
  Tensor all_grads;
  /// The shape of a row.
  Dim dim;
  /// The stored weights and the gradient, row by row.
  RowViews values;
  RowViews grads;
  /// The rows that have a gradient, unless `all_updated` says that any may.
  RowSet non_zero_grads;
  bool all_updated = false;

 private:
  void require_row(const char* op, unsigned row, size_t count) const;
};

}  // namespace dynet
