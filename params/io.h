#pragma once

#include <memory>
#include <string>

#include "dynet_lite/params/collection.h"

namespace dynet {
namespace detail {
class OutputFile;
}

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
  /// Adds a parameter of the saved shape to the model. The key becomes its name.
  virtual Parameter load_param(ParameterCollection& model, const std::string& key) = 0;
  virtual LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) = 0;
};

/// Writes DyNet's text format. The file is complete after each `save`; one that fails brings back
/// the file as it was before the saver was made.
class TextFileSaver : public Saver {
 public:
  TextFileSaver(const std::string& filename, bool append = false);
  ~TextFileSaver() override;
  void save(const ParameterCollection& model, const std::string& key = "") override;
  void save(const Parameter& param, const std::string& key = "") override;
  void save(const LookupParameter& param, const std::string& key = "") override;

 private:
  std::unique_ptr<detail::OutputFile> file_;
};

/// Reads DyNet's text format. A collection's parameters are matched by order, not by name.
class TextFileLoader : public Loader {
 public:
  TextFileLoader(const std::string& filename) : path_(filename) {}
  void populate(ParameterCollection& model, const std::string& key = "") override;
  void populate(Parameter& param, const std::string& key = "") override;
  void populate(LookupParameter& lookup_param, const std::string& key = "") override;
  Parameter load_param(ParameterCollection& model, const std::string& key) override;
  LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) override;

 private:
  std::string path_;
};

/// The text format, under the key "/model".
void save_dynet_model(std::string filename, ParameterCollection* model);
void load_dynet_model(std::string filename, ParameterCollection* model);

}  // namespace dynet
