#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/descriptor.h"

namespace dynet::detail {

/// A file or a pipe, whose bytes are copied out. A mapping would end the process with SIGBUS when
/// another one writes over the file.
class InputFile {
 public:
  /// To be read anywhere, a pipe is first taken into memory.
  enum class Access { kInOrder, kAnywhere };

  /// Tells a file from any other, and from itself once it has been written to.
  struct Version {
    bool operator==(const Version&) const = default;
    uint64_t device, inode, size;
    int64_t written;
  };

  explicit InputFile(const std::string& path, Access access = Access::kInOrder);
  /// For a file that is open already. `path` is for messages.
  InputFile(std::string path, Descriptor descriptor, Access access);

  /// UINT64_MAX for a pipe that is read in order.
  uint64_t size() const { return size_; }
  /// None for a pipe.
  const std::optional<Version>& version() const { return version_; }

  /// Returns how many bytes it read, which is `count` unless the file ends. Throws if the file has
  /// been written to since it was opened.
  size_t read(uint64_t offset, char* to, size_t count) const;
  std::string read(uint64_t offset, size_t count) const;

  /// Throws if `start`, the file's first kSignatureSize bytes, is that of one of the formats that
  /// people mistake for one another.
  void reject_known_format(std::string_view start) const;
  static constexpr size_t kSignatureSize = 64;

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
  std::optional<Version> current_version() const;
  void buffer_pipe();

  std::string path_;
  Descriptor descriptor_;
  std::optional<Version> version_;
  uint64_t size_ = UINT64_MAX;
  std::optional<std::string> piped_;
};

/// The first bytes of a checkpoint.
inline constexpr std::string_view kCheckpointMagic =
    "\x89"
    "DYLCKP\n";

/// The start of some text from a file, in quotes and safe to print.
std::string excerpt(std::string_view text);

}  // namespace dynet::detail
