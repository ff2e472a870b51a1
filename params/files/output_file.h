#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace dynet::detail {

/// A file that appears under its name, whole and on the disk, at the first `commit`. A write that
/// fails throws, and leaves what was there before this object was made. A symbolic link is
/// followed, and a pipe or a device is simply written to.
class OutputFile {
 public:
  enum class Mode {
    kReplace,
    /// More may be written after a commit. The old file is kept aside for as long.
    kReplaceInParts,
    /// Adds to the file in place.
    kAppend,
  };

  explicit OutputFile(std::string path, Mode mode = Mode::kReplace);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Drops a file that was never committed.
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  enum class Stage { kDraft, kPublished, kAppending, kStreaming, kFailed };

  void open_draft();
  void publish();
  void write_through(std::string_view bytes);
  /// Unless `succeeded`, undoes everything and throws with errno's text.
  void check(bool succeeded);
  bool undo();

  std::string path_;
  /// The path with links resolved.
  std::string target_;
  /// Beside the target. Empty while there is no such file.
  std::string draft_path_, old_path_;
  Mode mode_;
  Stage stage_ = Stage::kDraft;
  bool target_existed_ = false;
  off_t old_size_ = 0;
  int descriptor_ = -1;
  std::string buffer_;
};

}  // namespace dynet::detail
