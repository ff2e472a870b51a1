#pragma once

#include <string>
#include <vector>

namespace examples {

/// Writes a PNG of gray pixels, which are given row by row from 0 (black) to 1.
void write_png(const std::string& path, unsigned width, const std::vector<float>& pixels);

}  // namespace examples
