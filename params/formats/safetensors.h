#pragma once

// In a safetensors file a matrix {m,n} has the shape [m, n] and the same element at each (i, j).
// A table's rows come first, as in an embedding layer: [rows, ...].

#include <string>

#include "dynet_lite/params/formats/io.h"

namespace dynet {

/// Writes a model's weights as F32 under their full names, or with `key` for the collection's own
/// name. A matrix {m,n} becomes [m, n], and a table [rows, ...]. On failure the old file stays.
void save_safetensors(const std::string& filename, const ParameterCollection& model,
                      const std::string& key = "");

/// Reads F32, F16, BF16 and F64 tensors. Parameters are matched by name, unless a key is given:
/// /fc/weight by that, or else by fc.weight. Other tensors in the file are left alone.
class SafetensorsLoader : public detail::FileLoader {
 public:
  /// Names the file, which each call opens anew.
  explicit SafetensorsLoader(const std::string& filename);
};

/// Fills a model from the tensors that have its parameters' names, with `key`, if given, for the
/// collection's own name. A matrix {m,n} must be [m, n], and a table [rows, ...].
inline void load_safetensors(const std::string& filename, ParameterCollection& model,
                             const std::string& key = "") {
  SafetensorsLoader(filename).populate(model, key);
}

/// Writes a model under PyTorch's names, such as "fc.weight", for its `load_state_dict`. The names
/// leave out the collection's own.
void save_state_dict(const std::string& filename, const ParameterCollection& model);
/// Fills a model from a PyTorch state dict, strictly: a tensor that is missing, has another shape
/// or has no place in the model is an error, and changes nothing.
void load_state_dict(const std::string& filename, ParameterCollection& model);

}  // namespace dynet
