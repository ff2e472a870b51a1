#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "dynet_lite/params/collection.h"

namespace dynet {
namespace detail {
template <class Index>
class IndexCache;
class TextIndex;
struct LoadedWeights;
}  // namespace detail

/// Writes weights under keys. Without a key, a parameter goes under its full name. A collection's
/// key begins with '/' and takes the place of the collection's name in those of its parameters.
class Saver {
 public:
  virtual ~Saver() = default;
  virtual void save(const ParameterCollection& model, const std::string& key = "") = 0;
  virtual void save(const Parameter& param, const std::string& key = "") = 0;
  virtual void save(const LookupParameter& param, const std::string& key = "") = 0;
};

/// Reads weights by key. A call that throws has changed nothing.
class Loader {
 public:
  virtual ~Loader() = default;
  /// Without a key, from all of the file.
  virtual void populate(ParameterCollection& model, const std::string& key = "") = 0;
  virtual void populate(Parameter& param, const std::string& key = "") = 0;
  virtual void populate(LookupParameter& lookup_param, const std::string& key = "") = 0;
  /// Adds a parameter of the saved shape to the model. The key becomes its name, with a number
  /// if that is taken.
  virtual Parameter load_param(ParameterCollection& model, const std::string& key) = 0;
  virtual LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) = 0;
};

/// Writes DyNet's text format. The new file takes the old one's place once it has all of the old
/// one's keys, or else when the saver ends, unless a failure has ended it. A TextFileLoader of the
/// same program reads what was saved at once.
class TextFileSaver : public Saver {
 public:
  TextFileSaver(const std::string& filename, bool append = false);
  ~TextFileSaver() override;
  void save(const ParameterCollection& model, const std::string& key = "") override;
  void save(const Parameter& param, const std::string& key = "") override;
  void save(const LookupParameter& param, const std::string& key = "") override;

 private:
  friend void save_dynet_model(std::string filename, ParameterCollection* model);

  class Writer;
  std::unique_ptr<Writer> writer_;
};

/// Reads DyNet's text format. A collection's parameters are matched by order, not by name.
class TextFileLoader : public Loader {
 public:
  TextFileLoader(const std::string& filename);
  void populate(ParameterCollection& model, const std::string& key = "") override;
  void populate(Parameter& param, const std::string& key = "") override;
  void populate(LookupParameter& lookup_param, const std::string& key = "") override;
  Parameter load_param(ParameterCollection& model, const std::string& key) override;
  LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) override;

 private:
  /// With a target, the shapes must agree.
  detail::LoadedWeights read(std::string_view kind, const std::string& key,
                             const ParameterStorageBase* target) const;

  std::string path_;
  std::shared_ptr<detail::IndexCache<detail::TextIndex>> cache_;
};

/// The text format, under the key "/model".
void save_dynet_model(std::string filename, ParameterCollection* model);
void load_dynet_model(std::string filename, ParameterCollection* model);

}  // namespace dynet
