#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/descriptor.h"

namespace dynet::detail {

/// A file that is replaced atomically: a temporary file takes its place when whole and on the disk.
/// What is written after that, or appended, is added in place, and counts only once it is synced.
/// A call that fails rolls back what it can, and ends the writing.
/// A symbolic link is followed, and a pipe or a device is simply written to.
class OutputFile {
 public:
  enum class Mode { kReplace, kAppend };

  explicit OutputFile(std::string path, Mode mode = Mode::kReplace);
  /// Rolls back what has not been committed.
  ~OutputFile();

  void write(std::string_view bytes);
  /// Puts all that was written on the disk.
  void sync();
  /// Puts the synced temporary file in the old file's place. It needs no memory.
  void replace_target();
  /// Syncs, and replaces the old file if that is still to do.
  void commit();
  /// Ends the writing as a failure does. Returns whether an old file is as it was at the start.
  bool roll_back() noexcept;

  bool is_temporary() const { return stage_ == Stage::kTemporary; }
  /// Whether there was a file at the start.
  bool existed() const { return existed_; }
  const std::string& target() const { return target_; }
  /// For reading what has been synced.
  Descriptor duplicate() const;

 private:
  enum class Stage { kTemporary, kInPlace, kAppending, kStreaming, kFailed };

  OutputFile() = default;
  void open_temporary(const struct stat& old);
  void begin_append();
  void write_through(std::string_view bytes);
  void continue_in_place();
  void overwrite_target();
  /// Unless `succeeded`, rolls back and throws with errno's text.
  void check(bool succeeded, const char* remedy = "");

  std::string path_;
  /// The path with links resolved, and its folder.
  std::string target_, folder_;
  /// Beside the target. The temporary file may have no name until it is committed.
  std::string temporary_path_;
  bool temporary_is_named_ = false;
  Mode mode_ = Mode::kReplace;
  Stage stage_ = Stage::kFailed;
  bool existed_ = false;
  Descriptor descriptor_;
  std::string buffer_;
  /// Offsets: of the next write, of the append that it belongs to, and of what a failure removes.
  uint64_t end_ = 0, append_start_ = 0, rollback_size_ = 0;
};

/// Replaces a file by `bytes`, atomically.
void write_file(const std::string& path, std::string_view bytes);

/// The absolute path that a save to `path` writes, with every link resolved.
std::string target_of(const std::string& path);

}  // namespace dynet::detail
