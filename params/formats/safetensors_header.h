#pragma once

// The format: the length of a JSON header as 8 little-endian bytes, the header, and then the
// tensors in row-major order, with no gaps.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail {

/// What a safetensors file holds and where. The tensors fill the rest of the file exactly.
struct SafetensorsHeader {
  struct Entry {
    std::string type;
    std::vector<uint64_t> shape;
    /// Its start and its end, counted from `data_start`.
    std::vector<uint64_t> offsets;
  };

  explicit SafetensorsHeader(const InputFile& file);

  std::map<std::string, Entry> tensors;
  uint64_t data_start = 0;
};

/// In quotes, as JSON has it. Throws, naming the file, unless it is UTF-8.
std::string quoted_tensor_name(const std::string& path, const std::string& name);

}  // namespace dynet::detail
