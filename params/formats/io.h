#pragma once

#include <memory>
#include <string>
#include <utility>

#include "dynet_lite/params/collection.h"

namespace dynet {

/// Writes weights to a file under keys.
class Saver {
 public:
  virtual ~Saver() = default;
  /// Saves each parameter of a collection under its full name. A key, which begins with '/', takes
  /// the place of the collection's name in those.
  virtual void save(const ParameterCollection& model, const std::string& key = "") = 0;
  /// Saves one parameter under `key`, or else under its full name.
  virtual void save(const Parameter& param, const std::string& key = "") = 0;
  /// Saves one lookup table under `key`, or else under its full name.
  virtual void save(const LookupParameter& param, const std::string& key = "") = 0;
};

/// Reads weights from a file by key. A call that throws has changed nothing.
class Loader {
 public:
  virtual ~Loader() = default;
  /// Fills a collection from the entries under `key`, or else from the whole file.
  virtual void populate(ParameterCollection& model, const std::string& key = "") = 0;
  /// Fills a parameter from the entry named `key`, which must have its shape.
  virtual void populate(Parameter& param, const std::string& key = "") = 0;
  /// Fills a lookup table from the entry named `key`, which must have its shape.
  virtual void populate(LookupParameter& lookup_param, const std::string& key = "") = 0;
  /// Adds the entry named `key` to `model` as a parameter. A name that is taken gets a number.
  virtual Parameter load_param(ParameterCollection& model, const std::string& key) = 0;
  /// Adds the entry named `key` to `model` as a lookup table. A name that is taken gets a number.
  virtual LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) = 0;
};

namespace detail {

class ModelReader;

/// A Loader for any format. It changes a model only once its reader has read all that is needed.
class FileLoader : public Loader {
 public:
  void populate(ParameterCollection& model, const std::string& key = "") override;
  void populate(Parameter& param, const std::string& key = "") override;
  void populate(LookupParameter& lookup_param, const std::string& key = "") override;
  Parameter load_param(ParameterCollection& model, const std::string& key) override;
  LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) override;

 protected:
  explicit FileLoader(std::shared_ptr<ModelReader> reader) : reader_(std::move(reader)) {}

 private:
  std::shared_ptr<ModelReader> reader_;
};

}  // namespace detail

/// Writes DyNet's text format. The new file takes the old one's place once it has all of the old
/// one's keys, or else when the saver ends, unless a failure has ended it. A TextFileLoader of the
/// same program reads what was saved at once.
class TextFileSaver : public Saver {
 public:
  /// Prepares to replace the file or, with `append`, to add to its end.
  TextFileSaver(const std::string& filename, bool append = false);
  ~TextFileSaver() override;
  void save(const ParameterCollection& model, const std::string& key = "") override;
  void save(const Parameter& param, const std::string& key = "") override;
  void save(const LookupParameter& param, const std::string& key = "") override;
  /// Replaces the old file now, and throws if that fails, as the saver's end cannot.
  void commit();

 private:
  class Writer;
  std::unique_ptr<Writer> writer_;
};

/// Reads DyNet's text format. A collection's parameters are matched by order, not by name.
class TextFileLoader : public detail::FileLoader {
 public:
  /// Names the file, which each call opens anew.
  TextFileLoader(const std::string& filename);
};

/// Saves a whole model in DyNet's text format, under the key "/model".
void save_dynet_model(std::string filename, ParameterCollection* model);
/// Fills a model from a file that save_dynet_model wrote. Its shapes and their order must agree.
void load_dynet_model(std::string filename, ParameterCollection* model);

}  // namespace dynet
