#pragma once

#include <string>
#include <string_view>

#include "dynet_lite/devices/error.h"

namespace dynet::detail {

/// All the bytes of a file: mapped if it is a regular file, and read if it is a pipe.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return bytes_; }
  /// Without a byte order mark. Throws if the file is in a known format that is not UTF-8 text.
  std::string_view text() const;
  /// Throws if the file begins like one of the formats that people mistake for one another.
  void reject_known_format() const;

  /// Throws a std::runtime_error that begins with the file's name.
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    detail::fail<std::runtime_error>(path_, ": ", parts...);
  }
  template <class... Parts>
  void require(bool condition, const Parts&... parts) const {
    if (!condition) fail(parts...);
  }

 private:
  int load(int descriptor);

  std::string path_;
  std::string_view bytes_;
  void* mapping_ = nullptr;
  std::string piped_;
};

/// The first bytes of a checkpoint.
inline constexpr std::string_view kCheckpointMagic =
    "\x89"
    "DYLCKP\n";

/// The start of some text from a file, in quotes and safe to print.
std::string excerpt(std::string_view text);

}  // namespace dynet::detail
