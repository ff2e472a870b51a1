#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <set>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

namespace detail {
class CheckpointFile;
}

/// Everything that a run needs to go on exactly where it stopped: the named items and the
/// random state.
///
///   Checkpoint checkpoint;
///   checkpoint.add("model", model).add("adam", adam).add("epoch", serialized(epoch));
///   if (std::filesystem::exists(path)) checkpoint.load(path);
///   ...
///   checkpoint.save(path);
class Checkpoint {
 public:
  /// Adds a named item: a ParameterCollection, or any object with save(std::ostream&) and
  /// populate(std::istream&), such as a trainer or what serialized.h makes of your own state.
  /// An object that is not a temporary must outlive the checkpoint.
  template <class Item>
  Checkpoint& add(const std::string& name, Item&& item) {
    using Type = std::decay_t<Item>;
    std::set<std::string> new_name = unused_name(name);
    if constexpr (std::is_base_of_v<ParameterCollection, Type>) {
      models_.push_back({name, item});
    } else if constexpr (std::is_lvalue_reference_v<Item>) {
      add_object(name, &item, std::is_base_of_v<Trainer, Type>);
    } else {
      add_object(name, std::make_shared<Type>(std::forward<Item>(item)), false);
    }
    names_.merge(new_name);  // It cannot fail, as an insert could.
    return *this;
  }

  /// Writes the items. Whenever the process dies, the file is the old one or the new one, whole.
  /// In an MPI job every rank calls save, and load; rank 0 writes.
  void save(const std::string& path) const;
  /// Restores the items that were added; the file may hold more. Gradients become 0. The random
  /// state comes back too, unless the items are only models. If it throws, nothing has changed.
  void load(const std::string& path);

 private:
  struct NamedModel {
    std::string name;
    ParameterCollection model;
  };
  struct Object {
    std::string name;
    std::function<void(std::ostream&)> save;
    std::function<void(std::istream&)> populate;
    /// Whether a populate that fails is known to change nothing.
    bool all_or_nothing;
  };

  template <class Pointer>
  void add_object(const std::string& name, Pointer object, bool all_or_nothing) {
    objects_.push_back({name, [object](std::ostream& out) { object->save(out); },
                        [object](std::istream& in) { object->populate(in); }, all_or_nothing});
  }
  std::set<std::string> unused_name(const std::string& name) const;
  bool resumes_a_run() const { return models_.empty() || !objects_.empty(); }
  void populate_objects(const detail::CheckpointFile& file);
  void write(const std::string& path, const std::string& rank_states) const;
  void restore(const detail::CheckpointFile& file, const std::string& path);

  std::set<std::string> names_;
  std::vector<NamedModel> models_;
  std::vector<Object> objects_;
};

}  // namespace dynet
