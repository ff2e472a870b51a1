#include "dynet_lite/params/storage.h"

#include <utility>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/parameter.h"

namespace dynet {

using detail::Buffer;
using detail::GradientFault;
using detail::require;
using detail::UpdateTarget;

std::atomic<uint64_t> detail::weight_clock{0};
bool detail::share_parameters = false;

void detail::reject_empty_parameter() {
  fail("the parameter is empty; assign it the result of add_parameters or add_lookup_parameters");
}

namespace {

std::atomic<uint64_t> next_id{1};

Dim table_dim(unsigned rows, Dim row_dim) {
  row_dim.add_dim(rows);
  return row_dim;
}

void require_count(const char* op, const std::string& name, const Dim& dim, size_t count) {
  require(count == dim.size(), op, ": got ", count, " numbers for ", name, ", but ", dim, " holds ",
          dim.size());
}

}  // namespace

ParameterStorageBase::ParameterStorageBase(const Dim& dim, std::string full_name, Device* where)
    : name(std::move(full_name)),
      device(&detail::device_or_default(where)),
      shared(detail::share_parameters && device->type == DeviceType::CPU),
      id(next_id++),
      whole_dim_(dim) {
  require(dim.bd == 1, "parameter ", name, ": the shape ", dim, " has a minibatch; leave it out");
  const size_t count = detail::checked_weight_count(("parameter " + name).c_str(), dim);
  weights_ = Buffer::zeros(*device, count, shared);
  gradient_ = Buffer::zeros(*device, count);
}

ParameterStorageBase::~ParameterStorageBase() = default;

UpdateTarget ParameterStorageBase::touched_part() const {
  return {.weights = weights_.floats(),
          .gradient = gradient_.floats(),
          .row_size = weights_.bytes() / sizeof(float)};
}

void ParameterStorageBase::begin_backward(uint64_t pass) {
  only_pass_ = !nonzero_grad || only_pass_ == pass ? pass : 0;
  nonzero_grad = true;
  if (!std::exchange(gradient_is_resident_, true)) gradient_.make_resident();
}

void ParameterStorageBase::undo_backward(uint64_t pass) {
  if (only_pass_ == pass) {
    clear();
  } else {
    gradient_fault = GradientFault::kFailedBackward;
  }
}

void ParameterStorageBase::scale_stored(float factor) {
  if (factor == 1) return;
  Tensor weights = whole_values();
  TensorTools::scale(weights, factor, 0);
}

void ParameterStorageBase::scale_parameters(float factor) {
  scale_stored(factor);
  if (factor != 1) mark_weights_changed();
}

void ParameterStorageBase::scale_gradient(float factor) {
  for_each_gradient_run(
      [&](float* run, size_t count) { detail::scale(*device, run, factor, run, count); });
}

void ParameterStorageBase::zero() {
  device->fill(weights_.floats(), size(), 0);
  pending_decay = 1;
  mark_weights_changed();
  clear();
}

void ParameterStorageBase::accumulate_grad(const Tensor& gradient) {
  require_count("accumulate_grad", name, whole_dim_, gradient.d.size());
  Tensor sum = whole_gradient();
  TensorTools::accumulate(sum, gradient);
  mark_whole_gradient();
}

double ParameterStorageBase::squared_weight_norm() const {
  const double stored =
      device->squared_gradient_norm({.gradient = weights_.floats(), .row_size = size()});
  return stored * pending_decay * pending_decay;
}

void ParameterStorageBase::squared_l2norm(float* result) const {
  *result = static_cast<float>(squared_weight_norm());
}

void ParameterStorageBase::g_squared_l2norm(float* result) const {
  *result = static_cast<float>(device->squared_gradient_norm(touched_part()));
}

void ParameterStorageBase::restore(const void* stored, float scale) {
  device->copy(weights_.floats(), stored, weights_.bytes());
  pending_decay = 1;
  decay(scale);
  mark_weights_changed();
}

void ParameterStorageBase::apply_pending_decay() {
  scale_stored(pending_decay);
  pending_decay = 1;
}

void ParameterStorageBase::require_shape_of(const ParameterStorageBase& source) const {
  require(detail::same_axes(whole_dim_, source.whole_dim_), "cannot copy ", source.name, ' ',
          source.whole_dim_, " into ", name, ' ', whole_dim_, ": the shapes differ");
}

void ParameterStorageBase::blend(const ParameterStorageBase& source, float share) {
  require_shape_of(source);
  detail::mix(whole_values(), (1 - share) * pending_decay, source.whole_values(),
              share * source.pending_decay);
  pending_decay = 1;
  mark_weights_changed();
}

ParameterStorage::ParameterStorage(const Dim& shape, std::string full_name, Device* where)
    : ParameterStorageBase(shape, std::move(full_name), where),
      dim(shape),
      values(whole_values()),
      g(whole_gradient()) {}

void ParameterStorage::clear() {
  // Programs may write to `g` unannounced. Reading it takes no memory, whereas writing would.
  const bool is_blank = !nonzero_grad && device->type == DeviceType::CPU &&
                        device->squared_gradient_norm(touched_part()) == 0;
  if (!is_blank) TensorTools::zero(g);
  nonzero_grad = false;
  gradient_fault = GradientFault::kNone;
}

void ParameterStorage::clip(float left, float right) {
  TensorTools::clip(values, left, right);
  mark_weights_changed();
}

void ParameterStorage::set_value(const std::vector<float>& weights) {
  require_count("set_value", name, dim, weights.size());
  restore(weights.data());
}

LookupParameterStorage::LookupParameterStorage(unsigned rows, const Dim& row_dim,
                                               std::string full_name, Device* where)
    : ParameterStorageBase(table_dim(rows, row_dim), std::move(full_name), where),
      all_dim(whole_dim()),
      all_values(whole_values()),
      all_grads(whole_gradient()),
      dim(row_dim),
      values(all_values),
      grads(all_grads),
      non_zero_grads(rows) {
  table = this;
}

void LookupParameterStorage::clear() {
  for_each_gradient_run([&](float* run, size_t count) { device->fill(run, count, 0); });
  non_zero_grads.clear();
  nonzero_grad = all_updated = false;
  gradient_fault = GradientFault::kNone;
}

void LookupParameterStorage::require_row(const char* op, unsigned row, size_t count) const {
  require(row < values.size(), op, ": row ", row, " is out of range for the ", values.size(),
          " rows of ", name);
  require_count(op, name, dim, count);
}

void LookupParameterStorage::initialize(unsigned row, const std::vector<float>& weights) {
  require_row("initialize", row, weights.size());
  apply_pending_decay();
  TensorTools::set_elements(values.view(row), weights);
  mark_weights_changed();
}

void LookupParameterStorage::accumulate_grad(unsigned row, const Tensor& gradient) {
  require_row("accumulate_grad", row, gradient.d.size());
  Tensor sum = grads.view(row);
  TensorTools::accumulate(sum, gradient);
  non_zero_grads.insert(row);
  nonzero_grad = true;
}

UpdateTarget LookupParameterStorage::touched_part() const {
  if (all_updated) return ParameterStorageBase::touched_part();
  return {.weights = all_values.v,
          .gradient = all_grads.v,
          .row_size = dim.size(),
          .row_count = non_zero_grads.size(),
          .rows = non_zero_grads.data()};
}

void LookupParameterStorage::decay(float factor) {
  constexpr float kSmallestPending = 0.25F;
  pending_decay *= factor;
  // Other processes would not see what is pending here.
  if (pending_decay < kSmallestPending || shared) apply_pending_decay();
}

}  // namespace dynet
