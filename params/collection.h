#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/pointer.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/params/parameter.h"
#include "dynet_lite/params/weight_decay.h"

namespace dynet {
namespace detail {
class FileLoader;
}

/// The parameters of a collection and of its subcollections, in the order they were added.
struct ParameterCollectionStorage {
  explicit ParameterCollectionStorage(L2WeightDecay& decay) : weight_decay(decay) {}

  /// Scales all the weights down, if need be, so that their joint norm is at most `radius`.
  void project_weights(float radius = 1.F);
  /// The joint norm of all the gradients.
  float gradient_l2_norm() const;
  /// Whether the parameter is among them.
  bool holds(const ParameterStorageBase& parameter) const;

  /// All of them, the dense ones, and the tables.
  std::vector<std::shared_ptr<ParameterStorageBase>> all_params;
  std::vector<std::shared_ptr<ParameterStorage>> params;
  std::vector<std::shared_ptr<LookupParameterStorage>> lookup_params;
  /// The collection's λ.
  L2WeightDecay& weight_decay;
};

/// A named set of parameters. It is a handle: a copy is the same collection. A parameter lives as
/// long as any handle to it or to one of its collections.
class ParameterCollection {
 public:
  /// A root, with the default weight decay or with its own.
  ParameterCollection() : ParameterCollection(default_weight_decay_lambda) {}
  ParameterCollection(float weight_decay_lambda);
  ParameterCollection(const ParameterCollection& other);
  ParameterCollection& operator=(const ParameterCollection& other);

  /// A name may not hold '/'. One that is taken gets the next number that is free: w, w_1, w_2.
  Parameter add_parameters(const Dim& dim, const ParameterInit& init, const std::string& name = "",
                           Device* device = default_device);
  /// Uniform within `scale` of 0, or Glorot if that is 0.
  Parameter add_parameters(const Dim& dim, float scale = 0.F, const std::string& name = "",
                           Device* device = default_device);
  Parameter add_parameters(const Dim& dim, const std::string& name,
                           Device* device = default_device);
  Parameter add_parameters(const Dim& dim, detail::Pointer<Device> device);

  /// A table of `rows` rows of shape `dim`.
  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const ParameterInit& init,
                                        const std::string& name = "",
                                        Device* device = default_device);
  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const std::string& name = "",
                                        Device* device = default_device);

  /// A collection whose parameters belong to this one too. With a negative λ it follows this one's.
  ParameterCollection add_subcollection(const std::string& name = "",
                                        float weight_decay_lambda = -1);
  /// "/" for a root, "/encoder/" for its subcollection.
  std::string get_fullname() const;

  /// The parameters, with those of subcollections, in the order they were added.
  ParameterCollectionStorage& get_storage() { return *storage_; }
  const ParameterCollectionStorage& get_storage() const { return *storage_; }
  const std::vector<std::shared_ptr<ParameterStorage>>& parameters_list() const {
    return storage_->params;
  }
  const std::vector<std::shared_ptr<LookupParameterStorage>>& lookup_parameters_list() const {
    return storage_->lookup_params;
  }
  std::vector<std::shared_ptr<ParameterStorageBase>> get_parameter_storages_base() const {
    return storage_->all_params;
  }
  std::vector<std::shared_ptr<ParameterStorage>> get_parameter_storages() const {
    return storage_->params;
  }
  std::vector<std::shared_ptr<LookupParameterStorage>> get_lookup_parameter_storages() const {
    return storage_->lookup_params;
  }
  /// By full name.
  std::shared_ptr<ParameterStorage> get_parameter_storage(const std::string& name) const;
  std::shared_ptr<LookupParameterStorage> get_lookup_parameter_storage(
      const std::string& name) const;

  /// The number of dense parameters.
  size_t size() const { return storage_->params.size(); }
  /// The number of weights: all of them, and those that trainers change.
  size_t parameter_count() const;
  size_t updated_parameter_count() const;

  /// The same as set_updated and is_updated of the parameter.
  void set_updated_param(const Parameter* p, bool status) { p->get_storage().updated = status; }
  void set_updated_lookup_param(const LookupParameter* p, bool status) {
    p->get_storage().updated = status;
  }
  bool is_updated_param(const Parameter* p) const { return p->is_updated(); }
  bool is_updated_lookup_param(const LookupParameter* p) const { return p->is_updated(); }

  /// The joint norm of all the gradients.
  float gradient_l2_norm() const { return storage_->gradient_l2_norm(); }
  /// Sets them to 0.
  void reset_gradient();
  /// Scales the weights down, if need be, to a joint norm of `radius`.
  void project_weights(float radius = 1.F) { storage_->project_weights(radius); }

  /// Each update multiplies the weights by 1 - λ.
  L2WeightDecay& get_weight_decay() { return storage_->weight_decay; }
  float get_weight_decay_lambda() const { return storage_->weight_decay.get_lambda(); }
  void set_weight_decay_lambda(float lambda) { storage_->weight_decay.set_lambda(lambda); }

  /// Takes the weights of a collection that has the same shapes in the same order.
  void copy_from(const ParameterCollection& source) { blend_from(source, 1); }
  /// weights = (1 - share) * weights + share * source's, as a target network follows its model.
  void blend_from(const ParameterCollection& source, float share);

 private:
  struct State;
  friend class detail::FileLoader;

  explicit ParameterCollection(std::shared_ptr<ParameterCollectionStorage> storage);
  State& state() const;
  /// For a loader: a parameter or a table of zeros, whose full name is the key.
  Parameter add_under_key(const std::string& key, const Dim& dim);
  LookupParameter add_under_key(const std::string& key, unsigned rows, const Dim& dim);

  /// Points to a State.
  std::shared_ptr<ParameterCollectionStorage> storage_;
};

/// The older name of ParameterCollection.
class Model : public ParameterCollection {};

}  // namespace dynet
