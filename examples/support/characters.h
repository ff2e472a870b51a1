#pragma once

#include <string>
#include <vector>

#include <dynet/dict.h>

namespace examples {

/// The characters of a UTF-8 file, as their ids in `alphabet`. There are at least two.
std::vector<unsigned> read_characters(const std::string& path, dynet::Dict& alphabet);

}  // namespace examples
