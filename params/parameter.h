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
  ParameterHandle(std::shared_ptr<Storage> storage) : p(std::move(storage)) {}

  /// Throws if the handle is empty, as do all the functions below.
  Storage& get_storage() const {
    if (!p) reject_empty_parameter();
    return *p;
  }
  /// With its collections, as in "/encoder/w".
  std::string get_fullname() const { return get_storage().name; }
  /// For a table, the shape of one row.
  Dim dim() const { return get_storage().dim; }
  /// The factor from the stored weights to the true ones.
  float current_weight_decay() const { return get_storage().pending_decay; }

  /// Set the weights to 0, and multiply the weights or the gradient.
  void zero() { get_storage().zero(); }
  void scale(float factor) { get_storage().scale_parameters(factor); }
  void scale_gradient(float factor) { get_storage().scale_gradient(factor); }
  /// Whether trainers change it. Graphs built from now on compute no gradient for it if not.
  void set_updated(bool updated) { get_storage().updated = updated; }
  bool is_updated() const { return get_storage().updated; }

  /// Null in an empty handle.
  std::shared_ptr<Storage> p;
};

}  // namespace detail

/// A tensor of weights.
struct Parameter : detail::ParameterHandle<ParameterStorage> {
  using ParameterHandle::ParameterHandle;

  /// The weights and their gradient, on the parameter's device.
  Tensor* values() const { return &get_storage().values; }
  Tensor* gradients() const { return &get_storage().g; }
  /// Brings each weight within the bounds.
  void clip_inplace(float left, float right) { get_storage().clip(left, right); }
  /// In column-major order.
  void set_value(const std::vector<float>& weights) { get_storage().set_value(weights); }
};

/// A table of weights, such as word embeddings, of which a graph uses a few rows.
struct LookupParameter : detail::ParameterHandle<LookupParameterStorage> {
  using ParameterHandle::ParameterHandle;

  /// The rows as stored; see current_weight_decay.
  std::vector<Tensor>* values() const { return &get_storage().values.all(); }
  /// Sets one row.
  void initialize(unsigned row, const std::vector<float>& weights) const {
    get_storage().initialize(row, weights);
  }
};

}  // namespace dynet
