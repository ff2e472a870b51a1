#pragma once

// While an append is under way, a marker at the file's very end says where it began. So readers,
// and the next writer, can drop an append whose process was killed.

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail::append_marker {

/// A marker lies at a multiple of this, so it is within one page and is written whole or not at
/// all.
inline constexpr size_t kSize = 64;
inline constexpr std::string_view kText = "\nUnfinished: this file is whole up to byte ";

inline std::string for_append_at(uint64_t start) {
  std::string marker = std::string(kText) + std::to_string(start);
  marker.resize(kSize, ' ');
  return marker;
}

/// The file's size without an unfinished append.
inline uint64_t committed_size(const InputFile& file) {
  uint64_t size = file.size();
  if (size < kSize) return size;
  const std::string marker = file.read(size - kSize, kSize);
  if (marker.starts_with(kText))
    std::from_chars(&marker[kText.size()], &marker[marker.size()], size);
  return size < file.size() ? size : file.size();
}

}  // namespace dynet::detail::append_marker
