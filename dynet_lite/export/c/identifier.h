#pragma once

#include <string>

namespace dynet::detail {

/// A name that is free for a function in C and in C++, beside <math.h>, <stdint.h> and <string.h>.
/// It is `wanted` if that is one.
std::string c_identifier(const std::string& wanted);

}  // namespace dynet::detail
