#pragma once

// DyNet's text format. Each parameter is a heading, a line of values and perhaps one of gradients:
//
//   #Parameter# /encoder/w {8,3} 385 ZERO_GRAD

#include <cstddef>
#include <string_view>

namespace dynet::detail::text_format {

inline constexpr std::string_view kParameter = "#Parameter#";
inline constexpr std::string_view kTable = "#LookupParameter#";
inline constexpr std::string_view kNoGradient = "ZERO_GRAD";
inline constexpr std::string_view kGradient = "FULL_GRAD";

/// As in "+1.25000000e-01 ".
inline constexpr size_t kNumberWidth = 16;

/// The bytes that follow a heading, as they are written.
constexpr size_t body_size(size_t count, bool with_gradient) {
  return (count * kNumberWidth + 1) * (with_gradient ? 2 : 1);
}

}  // namespace dynet::detail::text_format
