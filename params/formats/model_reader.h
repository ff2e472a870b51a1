#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet::detail {

/// Reads the weights of one file in some format for a FileLoader. It changes no model.
class ModelReader {
 public:
  virtual ~ModelReader() = default;
  /// The parameter or the table under `key`. If there is a `target`, it must have that shape.
  virtual LoadedWeights read(const std::string& key, bool table,
                             const ParameterStorageBase* target) = 0;
  /// The weights for each of the model's `all_params`.
  virtual std::vector<LoadedWeights> read_all(const ParameterCollection& model,
                                              const std::string& key) = 0;
};

/// Keeps the index of a file, so that loading n parameters one by one does not make it n times.
template <class Index>
class IndexCache {
 public:
  /// Index(file), made anew unless the file is the same as at the last call.
  std::shared_ptr<const Index> of(const InputFile& file) {
    const std::lock_guard lock(mutex_);
    if (!version_ || version_ != file.version()) {
      index_ = std::make_shared<const Index>(file);
      version_ = file.version();
    }
    return index_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<InputFile::Version> version_;
};

}  // namespace dynet::detail
