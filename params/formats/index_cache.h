#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail {

/// Keeps a loader's list of what its file holds, so that loading n parameters one by one does not
/// make it n times.
template <class Index>
class IndexCache {
 public:
  /// Index(file), made anew unless the file is the same as at the last call.
  std::shared_ptr<const Index> of(const InputFile& file) {
    const std::lock_guard lock(mutex_);
    if (!stamp_ || stamp_ != file.stamp()) {
      index_ = std::make_shared<const Index>(file);
      stamp_ = file.stamp();
    }
    return index_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<InputFile::Stamp> stamp_;
};

}  // namespace dynet::detail
