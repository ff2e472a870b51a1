#include "dynet_lite/params/collection.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;

void (*detail::initializer_hook)(FunctionRef<void()>) = [](FunctionRef<void()> run) { run(); };

namespace {

/// Hands out full names that differ: _0, _1 for no name, and w, w_1 for a repeated one.
class Names {
 public:
  struct Choice {
    std::string wish;
    unsigned number;
    std::string name;
  };

  /// The first name that is free. A wish that ends with '/' always gets a number.
  Choice choose(const std::string& wish) const {
    const auto found = next_numbers_.find(wish);
    for (unsigned number = found == next_numbers_.end() ? 0 : found->second;; ++number) {
      const bool plain = number == 0 && !wish.ends_with('/');
      std::string name = plain ? wish : wish + '_' + std::to_string(number);
      if (!taken_.contains(name)) return {wish, number, std::move(name)};
    }
  }

  /// If it throws, the name is still free.
  void take(const Choice& choice) {
    unsigned& next_number = next_numbers_[choice.wish];
    taken_.insert(choice.name);
    next_number = choice.number + 1;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, unsigned> next_numbers_;
};

/// So that the next push_back cannot fail.
template <class List>
void make_room_for_one(List& list) {
  if (list.size() == list.capacity()) list.reserve(2 * list.size() + 1);
}

template <class Storage>
std::shared_ptr<Storage> find_by_name(const std::vector<std::shared_ptr<Storage>>& list,
                                      const std::string& name, const std::string& collection) {
  for (const auto& storage : list) {
    if (storage->name == name) return storage;
  }
  detail::fail<std::runtime_error>("the collection ", collection, " has no parameter \"", name,
                                   "\" of that kind; give the full name, from the first '/'");
}

template <class List>
void require_same_shapes(const char* kind, const List& targets, const List& sources) {
  require(targets.size() == sources.size(), "cannot copy a collection of ", sources.size(), ' ',
          kind, " into one of ", targets.size());
  for (size_t i = 0; i < targets.size(); ++i) targets[i]->require_shape_of(*sources[i]);
}

}  // namespace

struct ParameterCollection::State : ParameterCollectionStorage,
                                    std::enable_shared_from_this<State> {
  State(std::string full_name, std::shared_ptr<State> owner, std::shared_ptr<L2WeightDecay> setting)
      : ParameterCollectionStorage(*setting),
        name(std::move(full_name)),
        parent(std::move(owner)),
        decay(std::move(setting)) {}

  ~State() {
    if (parent) return;
    for (const auto& parameter : all_params) parameter->owner = nullptr;
  }

  State& root() { return parent ? parent->root() : *this; }

  std::string full_name_of(const char* op, const std::string& own_name) const {
    require<std::runtime_error>(own_name.find('/') == std::string::npos, op, ": the name \"",
                                own_name, "\" holds '/'; use '.' instead, or a subcollection");
    return name + own_name;
  }

  /// Makes a parameter, and enters it here and in every collection above.
  template <class Storage, class... Arguments>
  std::shared_ptr<Storage> add(
      std::vector<std::shared_ptr<Storage>> ParameterCollectionStorage::*list,
      const std::string& full_name, Device* device, const ParameterInit& init,
      const Arguments&... shape) {
    const Names::Choice choice = root().parameter_names.choose(full_name);
    auto storage = std::make_shared<Storage>(shape..., choice.name, device);
    Tensor weights = storage->whole_values();
    detail::initializer_hook([&] {
      if (storage->size() == 0) return;
      storage->table ? init.initialize_table(weights) : init.initialize_params(weights);
    });
    for (State* state = this; state != nullptr; state = state->parent.get()) {
      make_room_for_one(state->all_params);
      make_room_for_one(state->*list);
    }
    root().parameter_names.take(choice);
    storage->weight_decay = decay;
    for (State* state = this; state != nullptr; state = state->parent.get()) {
      state->all_params.push_back(storage);
      (state->*list).push_back(storage);
      storage->owner = &state->handle;
    }
    return storage;
  }

  /// Removes the parameters that have no owner.
  void drop_disowned() {
    const auto is_disowned = [](const auto& storage) { return storage->owner == nullptr; };
    std::erase_if(all_params, is_disowned);
    std::erase_if(params, is_disowned);
    std::erase_if(lookup_params, is_disowned);
  }

  std::string name;
  std::shared_ptr<State> parent;
  std::shared_ptr<L2WeightDecay> decay;
  /// A root keeps those of all its collections, since a key from a file may name any place.
  Names parameter_names;
  Names collection_names;
  /// A root lists all the collections below it.
  std::vector<std::weak_ptr<State>> descendants;
  /// What `owner` points to. It has no share in this state, which would be a cycle; its copies do.
  ParameterCollection handle{
      std::shared_ptr<ParameterCollectionStorage>(std::shared_ptr<void>(), this)};
};

void ParameterCollectionStorage::project_weights(float radius) {
  require(radius >= 0, "project_weights: the radius ", radius, " is out of range; use 0 or more");
  double sum = 0;
  for (const auto& parameter : all_params) {
    sum += parameter->squared_weight_norm();
  }
  const double norm = std::sqrt(sum);
  require<std::runtime_error>(std::isfinite(norm), "project_weights: a weight is NaN or infinite; ",
                              "load or set the weights again");
  if (norm <= radius) return;
  for (const auto& parameter : all_params) parameter->scale_parameters(radius / norm);
}

float ParameterCollectionStorage::gradient_l2_norm() const {
  double sum = 0;
  for (const auto& parameter : all_params) {
    sum += parameter->device->squared_gradient_norm(parameter->touched_part());
  }
  return static_cast<float>(std::sqrt(sum));
}

bool ParameterCollectionStorage::holds(const ParameterStorageBase& parameter) const {
  // Ids rise in the order in which parameters are added.
  const auto id_of = [](const auto& storage) { return storage->id; };
  return std::ranges::binary_search(all_params, parameter.id, {}, id_of);
}

ParameterCollection::ParameterCollection(float weight_decay_lambda)
    : storage_(std::make_shared<State>("/", nullptr,
                                       std::make_shared<L2WeightDecay>(weight_decay_lambda))) {}

ParameterCollection::ParameterCollection(std::shared_ptr<ParameterCollectionStorage> storage)
    : storage_(std::move(storage)) {}

ParameterCollection::ParameterCollection(const ParameterCollection& other)
    : storage_(other.state().shared_from_this()) {}

ParameterCollection& ParameterCollection::operator=(const ParameterCollection& other) {
  if (this != &other) storage_ = other.state().shared_from_this();
  return *this;
}

ParameterCollection::State& ParameterCollection::state() const {
  return static_cast<State&>(*storage_);
}

Parameter ParameterCollection::add_parameters(const Dim& dim, const ParameterInit& init,
                                              const std::string& name, Device* device) {
  return state().add(&State::params, state().full_name_of("add_parameters", name), device, init,
                     dim);
}

Parameter ParameterCollection::add_under_key(const std::string& key, const Dim& dim) {
  return state().add(&State::params, key, default_device, ParameterInitConst(0), dim);
}

LookupParameter ParameterCollection::add_under_key(const std::string& key, unsigned rows,
                                                   const Dim& dim) {
  return state().add(&State::lookup_params, key, default_device, ParameterInitConst(0), rows, dim);
}

Parameter ParameterCollection::add_parameters(const Dim& dim, float scale, const std::string& name,
                                              Device* device) {
  if (scale == 0) return add_parameters(dim, ParameterInitGlorot(), name, device);
  return add_parameters(dim, ParameterInitUniform(scale), name, device);
}

Parameter ParameterCollection::add_parameters(const Dim& dim, const std::string& name,
                                              Device* device) {
  return add_parameters(dim, 0.F, name, device);
}

Parameter ParameterCollection::add_parameters(const Dim& dim, detail::Pointer<Device> device) {
  return add_parameters(dim, 0.F, "", device);
}

LookupParameter ParameterCollection::add_lookup_parameters(unsigned rows, const Dim& dim,
                                                           const ParameterInit& init,
                                                           const std::string& name,
                                                           Device* device) {
  return state().add(&State::lookup_params, state().full_name_of("add_lookup_parameters", name),
                     device, init, rows, dim);
}

LookupParameter ParameterCollection::add_lookup_parameters(unsigned rows, const Dim& dim,
                                                           const std::string& name,
                                                           Device* device) {
  return add_lookup_parameters(rows, dim, ParameterInitGlorot(true), name, device);
}

ParameterCollection ParameterCollection::add_subcollection(const std::string& name,
                                                           float weight_decay_lambda) {
  State& self = state();
  auto decay = weight_decay_lambda < 0 ? std::make_shared<L2WeightDecay>(self.decay)
                                       : std::make_shared<L2WeightDecay>(weight_decay_lambda);
  Names& names = self.root().collection_names;
  const Names::Choice choice = names.choose(self.full_name_of("add_subcollection", name));
  auto child =
      std::make_shared<State>(choice.name + '/', self.shared_from_this(), std::move(decay));
  self.root().descendants.push_back(child);
  names.take(choice);
  return ParameterCollection(std::move(child));
}

void ParameterCollection::add_all_or_none(FunctionRef<void()> add) {
  State& root = state().root();
  const size_t count = root.all_params.size();
  const std::pair names(root.parameter_names, root.collection_names);
  try {
    add();
  } catch (...) {
    for (size_t i = count; i < root.all_params.size(); ++i) root.all_params[i]->owner = nullptr;
    root.drop_disowned();
    for (const std::weak_ptr<State>& weak : root.descendants) {
      if (const std::shared_ptr<State> living = weak.lock()) living->drop_disowned();
    }
    std::tie(root.parameter_names, root.collection_names) = names;
    throw;
  }
}

std::string ParameterCollection::get_fullname() const { return state().name; }

std::shared_ptr<ParameterStorage> ParameterCollection::get_parameter_storage(
    const std::string& name) const {
  return find_by_name(storage_->params, name, state().name);
}

std::shared_ptr<LookupParameterStorage> ParameterCollection::get_lookup_parameter_storage(
    const std::string& name) const {
  return find_by_name(storage_->lookup_params, name, state().name);
}

void ParameterCollection::set_updated(bool status) {
  for (const auto& parameter : storage_->all_params)
    parameter->updated = status && !parameter->is_statistic;
}

size_t ParameterCollection::parameter_count() const {
  size_t count = 0;
  for (const auto& parameter : storage_->all_params) count += parameter->size();
  return count;
}

size_t ParameterCollection::updated_parameter_count() const {
  size_t count = 0;
  for (const auto& parameter : storage_->all_params) {
    if (parameter->updated) count += parameter->size();
  }
  return count;
}

void ParameterCollection::reset_gradient() {
  for (const auto& parameter : storage_->all_params) parameter->clear();
}

void ParameterCollection::blend_from(const ParameterCollection& source, float share) {
  require(share >= 0 && share <= 1, "blend_from: the share ", share,
          " is out of range; use 0 to 1");
  const auto& tables = lookup_parameters_list();
  require_same_shapes("parameters", parameters_list(), source.parameters_list());
  require_same_shapes("lookup tables", tables, source.lookup_parameters_list());
  for (size_t i = 0; i < size(); ++i) {
    parameters_list()[i]->blend(*source.parameters_list()[i], share);
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    tables[i]->blend(*source.lookup_parameters_list()[i], share);
  }
}

}  // namespace dynet
