#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/params/storage.h"

namespace dynet {
namespace detail {

[[noreturn]] void reject_empty_parameter();

/// A cheap, shared handle to a parameter's storage.
template <class Storage>
struct ParameterHandle {
  ParameterHandle() = default;
  /// A handle that shares the storage.
  ParameterHandle(std::shared_ptr<Storage> storage) : p(std::move(storage)) {}

  /// The weights and their gradient. Every function of an empty handle throws.
  Storage& get_storage() const {
    if (!p) reject_empty_parameter();
    return *p;
  }
  /// The name with those of its collections, as in "/encoder/w".
  std::string get_fullname() const { return get_storage().name; }
  /// The shape of the weights, or for a table that of one row.
  Dim dim() const { return get_storage().dim; }
  /// The factor from the stored weights to the true ones.
  float current_weight_decay() const { return get_storage().pending_decay; }

  /// Sets the weights and the gradient to 0.
  void zero() { get_storage().zero(); }
  /// Multiplies the weights by `factor`.
  void scale(float factor) { get_storage().scale_parameters(factor); }
  /// Multiplies the gradient by `factor`.
  void scale_gradient(float factor) { get_storage().scale_gradient(factor); }
  /// Freezes the weights if `updated` is false: trainers leave them, and new graphs give no
  /// gradient.
  void set_updated(bool updated) { get_storage().updated = updated; }
  /// Whether trainers change the weights.
  bool is_updated() const { return get_storage().updated; }

  /// Null in an empty handle.
  std::shared_ptr<Storage> p;
};

}  // namespace detail

/// A tensor of weights.
struct Parameter : detail::ParameterHandle<ParameterStorage> {
  using ParameterHandle::ParameterHandle;

  /// The weights, on the parameter's device.
  Tensor* values() const { return &get_storage().values; }
  /// The gradient, which has the shape of the weights and lies on their device.
  Tensor* gradients() const { return &get_storage().g; }
  /// Clamps each weight to the range from `left` to `right`.
  void clip_inplace(float left, float right) { get_storage().clip(left, right); }
  /// Sets all the weights, in column-major order.
  void set_value(const std::vector<float>& weights) { get_storage().set_value(weights); }
};

/// A table of weights, such as word embeddings, of which a graph uses a few rows.
struct LookupParameter : detail::ParameterHandle<LookupParameterStorage> {
  using ParameterHandle::ParameterHandle;

  /// The rows as stored. Multiply them by current_weight_decay() for the true weights.
  std::vector<Tensor>* values() const { return &get_storage().values.all(); }
  /// Sets the weights of one row, in column-major order.
  void initialize(unsigned row, const std::vector<float>& weights) const {
    get_storage().initialize(row, weights);
  }
};

}  // namespace dynet
