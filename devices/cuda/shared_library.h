#pragma once

#include <dlfcn.h>

#include <string>

#include "dynet_lite/devices/util/error.h"

namespace dynet::cuda {

/// One of NVIDIA's libraries, loaded on demand so that a program that uses no GPU does not need it.
class SharedLibrary {
 public:
  /// Converts to a pointer to a function of any type.
  struct Symbol {
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }

    void* address;
  };

  /// It also looks in the toolkit with which this was built.
  explicit SharedLibrary(std::string file) : name(std::move(file)) {
    handle_ = dlopen(name.c_str(), RTLD_LAZY);
    if (handle_ == nullptr)
      handle_ = dlopen((DYNET_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_LAZY);
  }

  bool is_loaded() const { return handle_ != nullptr; }

  /// The library must be loaded.
  Symbol find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    detail::require<std::runtime_error>(address != nullptr, "GPU: ", name, " lacks ", symbol,
                                        "; install a newer one");
    return {address};
  }

  const std::string name;

 private:
  void* handle_;
};

}  // namespace dynet::cuda
