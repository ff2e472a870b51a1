#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/dim.h"

namespace dynet::detail {

/// The numbers of a text file, which must be as many as `dim` holds. Spaces, commas, semicolons,
/// bars, brackets and quotes separate them, and # begins a comment.
std::vector<float> read_number_file(const std::string& path, const Dim& dim);

}  // namespace dynet::detail
