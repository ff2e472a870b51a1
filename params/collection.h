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
  /// An empty list, for a collection with that weight decay.
  explicit ParameterCollectionStorage(L2WeightDecay& decay) : weight_decay(decay) {}

  /// Scales all the weights down, if need be, so that their joint norm is at most `radius`.
  void project_weights(float radius = 1.F);
  /// The joint norm of all the gradients.
  float gradient_l2_norm() const;
  /// Whether the parameter belongs to the collection or to one of its subcollections.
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
  /// An empty root collection, with the default weight decay.
  ParameterCollection() : ParameterCollection(default_weight_decay_lambda) {}
  /// An empty root collection, whose weights each update multiplies by 1 - λ.
  ParameterCollection(float weight_decay_lambda);
  ParameterCollection(const ParameterCollection& other);
  ParameterCollection& operator=(const ParameterCollection& other);

  /// Adds a parameter of shape `dim`, which `init` fills. A name may not hold '/', and one that is
  /// taken gets the next number that is free: w, w_1, w_2.
  Parameter add_parameters(const Dim& dim, const ParameterInit& init, const std::string& name = "",
                           Device* device = default_device);
  /// Adds a parameter of shape `dim` that is uniform within `scale` of 0, or Glorot if that is 0.
  Parameter add_parameters(const Dim& dim, float scale = 0.F, const std::string& name = "",
                           Device* device = default_device);
  /// Adds a named parameter of shape `dim`, with Glorot initialization.
  Parameter add_parameters(const Dim& dim, const std::string& name,
                           Device* device = default_device);
  /// Adds a parameter of shape `dim` on a device, with Glorot initialization.
  Parameter add_parameters(const Dim& dim, detail::Pointer<Device> device);

  /// Adds an embedding table of `rows` rows of shape `dim`, which `init` fills.
  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const ParameterInit& init,
                                        const std::string& name = "",
                                        Device* device = default_device);
  /// Adds an embedding table of `rows` rows of shape `dim`, with Glorot initialization.
  LookupParameter add_lookup_parameters(unsigned rows, const Dim& dim, const std::string& name = "",
                                        Device* device = default_device);

  /// Adds a collection whose parameters belong to this one too. A negative λ follows this one's.
  ParameterCollection add_subcollection(const std::string& name = "",
                                        float weight_decay_lambda = -1);
  /// Calls `add`. If that throws, the parameters that it added to any collection under the same
  /// root are taken back, and their names are free again.
  void add_all_or_none(FunctionRef<void()> add);
  /// The path of the collection: "/" for a root, "/encoder/" for its subcollection.
  std::string get_fullname() const;

  /// The parameters, with those of subcollections, in the order they were added.
  ParameterCollectionStorage& get_storage() { return *storage_; }
  /// The parameters, with those of subcollections, for reading.
  const ParameterCollectionStorage& get_storage() const { return *storage_; }
  /// The dense parameters, with those of subcollections, in the order they were added.
  const std::vector<std::shared_ptr<ParameterStorage>>& parameters_list() const {
    return storage_->params;
  }
  /// The lookup tables, with those of subcollections, in the order they were added.
  const std::vector<std::shared_ptr<LookupParameterStorage>>& lookup_parameters_list() const {
    return storage_->lookup_params;
  }
  /// A copy of the list of all parameters, dense ones and tables.
  std::vector<std::shared_ptr<ParameterStorageBase>> get_parameter_storages_base() const {
    return storage_->all_params;
  }
  /// A copy of the list of dense parameters.
  std::vector<std::shared_ptr<ParameterStorage>> get_parameter_storages() const {
    return storage_->params;
  }
  /// A copy of the list of lookup tables.
  std::vector<std::shared_ptr<LookupParameterStorage>> get_lookup_parameter_storages() const {
    return storage_->lookup_params;
  }
  /// The dense parameter with a full name such as "/encoder/w". It throws if there is none.
  std::shared_ptr<ParameterStorage> get_parameter_storage(const std::string& name) const;
  /// The lookup table with a full name such as "/encoder/words". It throws if there is none.
  std::shared_ptr<LookupParameterStorage> get_lookup_parameter_storage(
      const std::string& name) const;

  /// The number of dense parameters.
  size_t size() const { return storage_->params.size(); }
  /// The number of weights in all parameters and tables.
  size_t parameter_count() const;
  /// The number of weights that are not frozen.
  size_t updated_parameter_count() const;

  /// Freezes all the parameters that it has now if `status` is false, and thaws them if true.
  void set_updated(bool status);
  /// Freezes a dense parameter if `status` is false, and thaws it if true.
  void set_updated_param(const Parameter* p, bool status) { p->get_storage().updated = status; }
  /// Freezes a lookup table if `status` is false, and thaws it if true.
  void set_updated_lookup_param(const LookupParameter* p, bool status) {
    p->get_storage().updated = status;
  }
  /// Whether trainers change a dense parameter.
  bool is_updated_param(const Parameter* p) const { return p->is_updated(); }
  /// Whether trainers change a lookup table.
  bool is_updated_lookup_param(const LookupParameter* p) const { return p->is_updated(); }

  /// The joint norm of all the gradients.
  float gradient_l2_norm() const { return storage_->gradient_l2_norm(); }
  /// Sets all the gradients to 0.
  void reset_gradient();
  /// Scales the weights down, if need be, to a joint norm of `radius`.
  void project_weights(float radius = 1.F) { storage_->project_weights(radius); }

  /// The collection's weight decay: each update multiplies the weights by 1 - λ.
  L2WeightDecay& get_weight_decay() { return storage_->weight_decay; }
  /// The λ for which each update multiplies the weights by 1 - λ.
  float get_weight_decay_lambda() const { return storage_->weight_decay.get_lambda(); }
  /// Has each update multiply the weights by 1 - λ, where λ is from 0 to 1.
  void set_weight_decay_lambda(float lambda) { storage_->weight_decay.set_lambda(lambda); }

  /// Takes the weights of a collection that has the same shapes in the same order.
  void copy_from(const ParameterCollection& source) { blend_from(source, 1); }
  /// Polyak averaging, as for a target network: weights = (1 - share) * weights + share * source's.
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
