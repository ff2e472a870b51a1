#pragma once

// While a part is being added to a file, a mark at its very end says where the part began. So
// readers, and the next writer, can drop a part whose process was killed.

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail::unfinished_mark {

/// A mark lies at a multiple of this, so it is within one page and is written whole or not at all.
inline constexpr size_t kSize = 64;
inline constexpr std::string_view kText = "\nUnfinished: this file is whole up to byte ";

inline std::string of_part_at(uint64_t start) {
  std::string mark = std::string(kText) + std::to_string(start);
  mark.resize(kSize, ' ');
  return mark;
}

/// The file's size without an unfinished part.
inline uint64_t whole_size(const InputFile& file) {
  uint64_t size = file.size();
  if (size < kSize) return size;
  const std::string mark = file.read(size - kSize, kSize);
  if (mark.starts_with(kText)) std::from_chars(&mark[kText.size()], &mark[mark.size()], size);
  return size < file.size() ? size : file.size();
}

}  // namespace dynet::detail::unfinished_mark
