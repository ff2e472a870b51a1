#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/input_file.h"

namespace dynet::detail {

/// Moves through a range of a file, with only a block of it in memory.
class FileCursor {
 public:
  explicit FileCursor(const InputFile& file, uint64_t start = 0, uint64_t end = UINT64_MAX);
  FileCursor(const FileCursor&) = delete;
  FileCursor& operator=(const FileCursor&) = delete;

  /// The bytes from here on: `count` or more, unless the range ends before. They are good until
  /// the next call.
  std::string_view peek(size_t count = 1) {
    if (ahead_.size() < count) read_more(count);
    return ahead_;
  }
  /// Moves past bytes that `peek` has shown.
  void skip(size_t count) { ahead_.remove_prefix(count); }

  /// Copies the next bytes, of which there must be as many. Most go past the buffer, if many.
  void take(char* to, size_t count);

  uint64_t position() const { return unread_ - ahead_.size(); }
  /// Not for a pipe that is read in order.
  void move_to(uint64_t offset);

  const InputFile& file() const { return file_; }

 private:
  void read_more(size_t count);

  const InputFile& file_;
  std::string buffer_;
  /// The end of the buffer, which is still to come.
  std::string_view ahead_;
  /// Where the bytes that follow those begin in the file.
  uint64_t unread_;
  uint64_t end_;
};

}  // namespace dynet::detail
