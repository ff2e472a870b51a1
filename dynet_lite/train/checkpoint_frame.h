#pragma once

// A checkpoint file, in little-endian order: the magic number (8 bytes), the format version (8),
// the payload's length (8), the payload, and the payload's XXH3 checksum (8).

#include <cstdint>
#include <functional>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/file_cursor.h"

namespace dynet::detail {

/// Replaces the file in one step. `write_payload` is called twice, first only to measure.
void write_framed(const std::string& path,
                  const std::function<void(std::streambuf&)>& write_payload);

/// Reads the payload in order, and sums it on the way. Nothing that it gives can be trusted until
/// `verify` has returned.
class FrameReader : public std::streambuf {
 public:
  explicit FrameReader(const std::string& path);
  ~FrameReader() override;

  const InputFile& file() const { return file_; }
  /// How much of the payload is still to come.
  uint64_t left() const { return end_ - cursor_.position(); }
  /// Copies the next bytes, or passes over them if `to` is null. There must be as many left.
  void take(char* to, uint64_t count);
  /// Passes over the rest, and throws if the checksum does not match. Returns the checksum.
  uint64_t verify();

 private:
  struct Checksum;

  std::streamsize xsgetn(char* to, std::streamsize count) override;

  InputFile file_;
  FileCursor cursor_;
  uint64_t end_;
  std::unique_ptr<Checksum> checksum_;
};

}  // namespace dynet::detail
