#pragma once

// DyNet's text format. Each parameter is a header, a line of values and perhaps one of gradients:
//
//   #Parameter# /encoder/w {8,3} 385 ZERO_GRAD

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "dynet_lite/devices/dim.h"
#include "dynet_lite/params/files/file_cursor.h"

namespace dynet::detail::text_format {

constexpr std::string_view tag(bool table) { return table ? "#LookupParameter#" : "#Parameter#"; }
inline constexpr std::string_view kNoGradient = "ZERO_GRAD";
inline constexpr std::string_view kGradient = "FULL_GRAD";

/// As in "+1.25000000e-01 ".
inline constexpr size_t kNumberWidth = 16;

/// The bytes that follow a header, as they are written.
constexpr size_t body_size(size_t count, bool with_gradient) {
  return (count * kNumberWidth + 1) * (with_gradient ? 2 : 1);
}

/// A parameter's header, and where in the file its numbers lie.
struct Record {
  bool table = false;
  std::string name;
  Dim dim;
  /// Empty in older files, where gradients may or may not follow.
  std::string gradient_word;
  uint64_t start = 0, end = 0;
};

/// A file's records by name, with their numbers still unread.
struct Index {
  explicit Index(const InputFile& file);

  std::multimap<std::string, Record> records;
};

}  // namespace dynet::detail::text_format
