#include "dynet_lite/params/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/devices/system/system.h"

namespace dynet::detail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferSize = size_t{1} << 18;
constexpr mode_t kAllMayWrite = 0666;

std::string follow_links(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int i = 0; i < kMostLinks && fs::is_symlink(target, error); ++i) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path(); }

std::string name_beside(const std::string& path, const char* suffix) {
  return join(folder_of(path), "/.dynet_lite-", std::random_device()(), suffix);
}

/// Makes a rename last through a power cut, where the file system can.
void sync_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

OutputFile::OutputFile(std::string path, Mode mode)
    : path_(std::move(path)), target_(follow_links(path_)), mode_(mode) {
  struct stat status {};
  target_existed_ = stat(path_.c_str(), &status) == 0;
  check(target_existed_ || (errno == ENOENT && !path_.empty()));
  const bool names_descriptor = path_.starts_with("/dev/std") || path_.starts_with("/dev/fd/");
  const bool stream = target_existed_ && (!S_ISREG(status.st_mode) || names_descriptor);
  if (stream || (target_existed_ && mode == Mode::kAppend)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    check(descriptor_ >= 0);
    stage_ = stream ? Stage::kStreaming : Stage::kAppending;
    old_size_ = status.st_size;
    return;
  }
  check(!target_existed_ || access(path_.c_str(), W_OK) == 0);
  open_draft();
  if (target_existed_) fchmod(descriptor_, status.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (stage_ == Stage::kDraft) undo();
  if (descriptor_ < 0) return;
  fsync(descriptor_);
  close(descriptor_);
  if (!old_path_.empty()) unlink(old_path_.c_str());
}

void OutputFile::open_draft() {
  // A draft without a name leaves nothing behind if the process is killed.
  descriptor_ = os::open_unnamed_file(folder_of(target_), kAllMayWrite);
  if (descriptor_ >= 0) return;
  const std::string name = name_beside(target_, ".new");
  descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kAllMayWrite);
  check(descriptor_ >= 0);
  draft_path_ = name;
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() <= kBufferSize) {
    buffer_ += bytes;
    return;
  }
  write_through(buffer_);
  buffer_.clear();
  write_through(bytes);
}

void OutputFile::write_through(std::string_view bytes) {
  require<std::runtime_error>(stage_ != Stage::kFailed, path_,
                              ": an earlier write failed; save again from the start");
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputFile::commit() {
  write_through(buffer_);
  buffer_.clear();
  if (stage_ == Stage::kDraft) publish();
}

void OutputFile::publish() {
  check(fsync(descriptor_) == 0);
  if (draft_path_.empty()) {
    const std::string name = name_beside(target_, ".new");
    check(os::name_file(descriptor_, name));
    draft_path_ = name;
  }
  if (mode_ == Mode::kReplaceInParts && target_existed_) {
    const std::string name = name_beside(target_, ".old");
    if (link(target_.c_str(), name.c_str()) == 0) old_path_ = name;
  }
  check(rename(draft_path_.c_str(), target_.c_str()) == 0);
  draft_path_.clear();
  stage_ = Stage::kPublished;
  sync_folder(folder_of(target_));
}

/// Returns whether the path is as it was.
bool OutputFile::undo() {
  bool restored = stage_ == Stage::kDraft;
  if (stage_ == Stage::kAppending) {
    restored = ftruncate(descriptor_, old_size_) == 0;
  } else if (stage_ == Stage::kPublished && !target_existed_) {
    restored = unlink(target_.c_str()) == 0;
  } else if (stage_ == Stage::kPublished) {
    restored = rename(old_path_.c_str(), target_.c_str()) == 0;
  } else if (!old_path_.empty()) {
    unlink(old_path_.c_str());
  }
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = -1;
  stage_ = Stage::kFailed;
  return restored;
}

void OutputFile::check(bool succeeded) {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  const bool restored = undo();
  fail<std::runtime_error>(path_, ": cannot write the file: ", cause,
                           restored && target_existed_ ? "; the old file is unchanged" : "");
}

}  // namespace dynet::detail
