#pragma once

// A checkpoint file, in little-endian order: the magic number (8 bytes), the format version (8),
// the payload's length (8), the payload, and the payload's XXH3 checksum (8).

#include <functional>
#include <streambuf>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail {

/// Replaces the file in one step. `write_payload` is called twice, first only to measure.
void write_framed(const std::string& path,
                  const std::function<void(std::streambuf&)>& write_payload);

/// The payload, once every part of the frame has been checked.
std::string_view verified_payload(const InputFile& file);

}  // namespace dynet::detail
