#pragma once

// In a safetensors file a matrix {m,n} has the shape [m, n] and the same element at each (i, j).
// A table's rows come first, as in an embedding layer: [rows, ...].

#include <string>

#include "dynet_lite/params/formats/io.h"

namespace dynet {
namespace detail {
struct SafetensorsHeader;
}

/// Writes the weights as F32 under their full names, or with `key` for the collection's own name.
/// If that fails, the old file stays.
void save_safetensors(const std::string& filename, const ParameterCollection& model,
                      const std::string& key = "");

/// Reads F32, F16, BF16 and F64 tensors. A collection's parameters are matched by name: /fc/weight
/// by that, or else by fc.weight. Other tensors in the file are left alone.
class SafetensorsLoader : public Loader {
 public:
  explicit SafetensorsLoader(const std::string& filename);
  void populate(ParameterCollection& model, const std::string& key = "") override;
  /// Without a key, by the parameter's own name.
  void populate(Parameter& param, const std::string& key = "") override;
  void populate(LookupParameter& lookup_param, const std::string& key = "") override;
  Parameter load_param(ParameterCollection& model, const std::string& key) override;
  LookupParameter load_lookup_param(ParameterCollection& model, const std::string& key) override;

 private:
  std::string path_;
  std::shared_ptr<detail::IndexCache<detail::SafetensorsHeader>> cache_;
};

/// SafetensorsLoader::populate, in one call.
inline void load_safetensors(const std::string& filename, ParameterCollection& model,
                             const std::string& key = "") {
  SafetensorsLoader(filename).populate(model, key);
}

}  // namespace dynet
