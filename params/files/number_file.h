#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dynet_lite/devices/dim.h"

namespace dynet::detail {

/// Reads the number at the start of `text`, the same under any locale. Returns how many characters
/// it has: 0 if there is none, or if it is too large for a float.
size_t parse_float(std::string_view text, float& value);

/// Removes the first line from `text`, and returns it without its end: LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// The numbers of a text file, which must be as many as `dim` holds. Spaces, commas, semicolons,
/// bars, brackets and quotes separate them, and # begins a comment.
std::vector<float> read_number_file(const std::string& path, const Dim& dim);

}  // namespace dynet::detail
