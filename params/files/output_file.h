#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "dynet_lite/params/files/descriptor.h"

namespace dynet::detail {

/// A file that is written as a draft, and takes the old one's place when it is whole and on the
/// disk. What is written after that, or appended, is added in place, in parts that count only once
/// they are whole. A call that fails undoes what it can, and ends the writing.
/// A symbolic link is followed, and a pipe or a device is simply written to.
class OutputFile {
 public:
  enum class Mode { kReplace, kAppend };

  explicit OutputFile(std::string path, Mode mode = Mode::kReplace);
  /// Drops a draft.
  ~OutputFile();

  void write(std::string_view bytes);
  /// Ends a part: all that was written is then on the disk.
  void sync();
  /// Puts the draft, which has been synced, in the old file's place. It needs no memory.
  void publish();
  /// Both.
  void commit();
  /// Ends the writing as a failure does. Returns whether an old file is as it was at the start.
  bool undo() noexcept;

  bool is_draft() const { return stage_ == Stage::kDraft; }
  /// Whether there was a file at the start.
  bool existed() const { return existed_; }
  const std::string& target() const { return target_; }
  /// For reading what has been synced.
  Descriptor duplicate() const;

 private:
  enum class Stage { kDraft, kInPlace, kInPart, kStreaming, kFailed };

  OutputFile() = default;
  void open_draft(const struct stat& old);
  void begin_part();
  void write_through(std::string_view bytes);
  void settle_in_place();
  void overwrite_target();
  /// Unless `succeeded`, undoes the writing and throws with errno's text.
  void check(bool succeeded, const char* remedy = "");

  std::string path_;
  /// The path with links resolved, and its folder.
  std::string target_, folder_;
  /// Beside the target. A draft may have no name until it is published.
  std::string draft_path_;
  bool draft_is_named_ = false;
  Mode mode_ = Mode::kReplace;
  Stage stage_ = Stage::kFailed;
  bool existed_ = false;
  Descriptor descriptor_;
  std::string buffer_;
  /// Offsets: of the next write, of the part that it belongs to, and of what a failure removes.
  uint64_t end_ = 0, part_start_ = 0, undo_start_ = 0;
};

/// The absolute path that a save to `path` writes, with every link resolved.
std::string target_of(const std::string& path);

}  // namespace dynet::detail
