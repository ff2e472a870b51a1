#include "dynet_lite/params/files/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/unfinished_mark.h"

namespace dynet::detail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferSize = size_t{1} << 18;

// The functions that return a bool set errno when it is false.

/// Without an offset, as a pipe needs, it writes where the descriptor stands.
bool write_all(const Descriptor& file, std::string_view bytes, std::optional<uint64_t> offset) {
  for (size_t done = 0; done < bytes.size();) {
    const std::string_view rest = bytes.substr(done);
    const ssize_t count = offset ? pwrite(file.get(), rest.data(), rest.size(), *offset + done)
                                 : write(file.get(), rest.data(), rest.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += count;
  }
  return true;
}

bool copy_stretch(const Descriptor& from, const Descriptor& to, uint64_t start, uint64_t end) {
  std::array<char, 1 << 16> block;
  while (start < end) {
    const ssize_t count =
        pread(from.get(), block.data(), std::min<uint64_t>(block.size(), end - start), start);
    if (count == 0) errno = EIO;
    if (count <= 0 || !write_all(to, {block.data(), static_cast<size_t>(count)}, start))
      return false;
    start += count;
  }
  return true;
}

/// Pipes cannot be synced, nor can folders on some file systems, and that is no failure.
bool reaches_disk(const Descriptor& file) {
  return fsync(file.get()) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/// A network file system reports some failures only to a close, which any copy of the descriptor
/// will do for.
bool closes_well(const Descriptor& file) {
  const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && close(copy) == 0;
}

/// A draft that a kill leaves behind is in plain sight.
std::string draft_path_for(const fs::path& target) {
  constexpr size_t kLongestStem = 200;
  const std::string stem = target.filename().string().substr(0, kLongestStem);
  return target.parent_path() / join(stem, ".draft-", std::random_device()());
}

/// Gives a draft the old file's attributes, as far as the process may.
void take_attributes(const Descriptor& draft, const std::string& old_path, const struct stat& old) {
  constexpr int kOthersToGroup = 3;
  os::copy_extended_attributes(old_path, draft.get());
  mode_t mode = old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  // What the old group was allowed is not meant for another.
  if (fchown(draft.get(), -1, old.st_gid) != 0) mode &= ~S_IRWXG | (mode << kOthersToGroup);
  fchmod(draft.get(), mode);
  // Last, as only the owner may do the rest. Only root may give a file away.
  [[maybe_unused]] const int given = fchown(draft.get(), old.st_uid, -1);
}

}  // namespace

std::string target_of(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  // The last link may lead to a file that does not exist yet.
  for (int i = 0; i < kMostLinks && fs::is_symlink(target, error); ++i) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path folder = fs::canonical(target.parent_path(), error);
  return error ? target : folder / target.filename();
}

// Delegating makes the destructor run if the body throws.
OutputFile::OutputFile(std::string path, Mode mode) : OutputFile() {
  path_ = std::move(path);
  target_ = target_of(path_);
  folder_ = fs::path(target_).parent_path();
  mode_ = mode;
  struct stat old {};
  existed_ = stat(path_.c_str(), &old) == 0;
  check(existed_ || (errno == ENOENT && !path_.empty()));
  if (existed_ && (!S_ISREG(old.st_mode) || os::names_a_descriptor(path_))) {
    descriptor_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    check(descriptor_.is_open());
    stage_ = Stage::kStreaming;
  } else if (existed_ && mode == Mode::kAppend) {
    descriptor_ = Descriptor(open(path_.c_str(), O_RDWR | O_CLOEXEC));
    check(descriptor_.is_open());
    stage_ = Stage::kInPlace;
    end_ = undo_start_ = old.st_size;
  } else {
    open_draft(old);
  }
}

OutputFile::~OutputFile() {
  if (stage_ == Stage::kDraft || stage_ == Stage::kInPart) undo();
}

void OutputFile::open_draft(const struct stat& old) {
  stage_ = Stage::kDraft;
  check(!existed_ || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0);
  draft_path_ = draft_path_for(target_);
  const mode_t mode = existed_ ? 0600 : 0666;
  // A draft without a name leaves nothing behind if the process is killed.
  descriptor_ = Descriptor(os::open_unnamed_file(folder_, mode));
  if (!descriptor_.is_open()) {
    descriptor_ =
        Descriptor(open(draft_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    check(descriptor_.is_open(), "; save to a folder in which you can make files");
    draft_is_named_ = true;
  }
  if (existed_) take_attributes(descriptor_, target_, old);
}

Descriptor OutputFile::duplicate() const {
  Descriptor copy(fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy.is_open()) throw std::system_error(errno, std::generic_category(), path_);
  return copy;
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferSize) {
    write_through(buffer_);
    buffer_.clear();
  }
  if (bytes.size() >= kBufferSize) return write_through(bytes);
  buffer_ += bytes;
}

void OutputFile::begin_part() {
  // Those who append to one file take turns, where the file system has locks.
  while (flock(descriptor_.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  const InputFile file(path_, duplicate(), InputFile::Access::kAnywhere);
  part_start_ = unfinished_mark::whole_size(file);
  if (part_start_ != end_) undo_start_ = part_start_;  // What others have added stays.
  end_ = part_start_;
  stage_ = Stage::kInPart;
  check(ftruncate(descriptor_.get(), end_) == 0);
}

void OutputFile::write_through(std::string_view bytes) {
  require<std::runtime_error>(stage_ != Stage::kFailed, path_,
                              ": an earlier write failed; save again from the start");
  if (stage_ == Stage::kStreaming) return check(write_all(descriptor_, bytes, {}));
  if (stage_ == Stage::kInPlace) begin_part();
  if (stage_ == Stage::kInPart) {
    const uint64_t marks_before = (end_ + bytes.size()) / unfinished_mark::kSize + 1;
    check(write_all(descriptor_, unfinished_mark::of_part_at(part_start_),
                    marks_before * unfinished_mark::kSize));
  }
  check(write_all(descriptor_, bytes, end_));
  end_ += bytes.size();
}

void OutputFile::sync() {
  write_through(buffer_);
  buffer_.clear();
  check(reaches_disk(descriptor_) && closes_well(descriptor_));
  if (stage_ != Stage::kInPart) return;
  check(ftruncate(descriptor_.get(), end_) == 0 && reaches_disk(descriptor_));
  flock(descriptor_.get(), LOCK_UN);
  settle_in_place();
}

void OutputFile::settle_in_place() {
  stage_ = Stage::kInPlace;
  // An old file that was replaced cannot be brought back, so what stands in its place stays.
  if (existed_ && mode_ == Mode::kReplace) undo_start_ = end_;
}

void OutputFile::commit() {
  sync();
  if (is_draft()) publish();
}

void OutputFile::publish() {
  check(draft_is_named_ || os::name_file(descriptor_.get(), draft_path_));
  draft_is_named_ = true;
  if (rename(draft_path_.c_str(), target_.c_str()) != 0) {
    // A mount point cannot be replaced, nor can another user's file in a folder such as /tmp.
    check(errno == EBUSY || errno == EPERM);
    overwrite_target();
  }
  draft_is_named_ = false;
  settle_in_place();
  // The new name must last through a power cut too.
  const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  check(!folder.is_open() || reaches_disk(folder));
}

/// Copies the draft over the old file. That takes many steps, so until the last the file begins
/// with zeros, which no reader accepts, and the draft stays beside it.
void OutputFile::overwrite_target() {
  constexpr std::string_view kZeros("\0\0\0\0\0\0\0\0", 8);
  Descriptor target(open(target_.c_str(), O_RDWR | O_CLOEXEC));
  check(target.is_open());
  const auto copy = [&](uint64_t start, uint64_t end) {
    return copy_stretch(descriptor_, target, start, std::min(end, end_));
  };

  // What needs more room goes first, since that can be undone.
  const off_t old_size = lseek(target.get(), 0, SEEK_END);
  check(old_size >= 0);
  if (!copy(old_size, end_) || !reaches_disk(target)) {
    const int error = errno;
    existed_ = ftruncate(target.get(), old_size) == 0;
    errno = error;
    check(false);
  }

  draft_is_named_ = false;  // From here on a failure leaves it.
  if (!write_all(target, kZeros, 0) || !reaches_disk(target) || !copy(kZeros.size(), old_size) ||
      ftruncate(target.get(), end_) != 0 || !reaches_disk(target) || !copy(0, kZeros.size()) ||
      !reaches_disk(target) || !closes_well(target)) {
    const int error = errno;
    undo();
    fail<std::runtime_error>(path_, ": cannot write over the file, which cannot be replaced: ",
                             std::generic_category().message(error), "; the new one is whole in ",
                             draft_path_);
  }
  unlink(draft_path_.c_str());
  descriptor_ = std::move(target);
}

bool OutputFile::undo() noexcept {
  bool restored = is_draft();
  if (draft_is_named_) unlink(draft_path_.c_str());
  if (stage_ == Stage::kInPart || stage_ == Stage::kInPlace) {
    const int file = descriptor_.get();
    struct stat status {};
    const bool untouched = fstat(file, &status) == 0 && status.st_nlink > 0 &&
                           (stage_ == Stage::kInPart || std::cmp_equal(status.st_size, end_));
    if (untouched && !existed_ && undo_start_ == 0) {
      unlink(target_.c_str());
    } else if (untouched) {
      restored = ftruncate(file, undo_start_) == 0 && mode_ == Mode::kAppend;
    }
    flock(file, LOCK_UN);
  }
  draft_is_named_ = false;
  descriptor_ = Descriptor();
  stage_ = Stage::kFailed;
  return restored;
}

void OutputFile::check(bool succeeded, const char* remedy) {
  if (succeeded) return;
  const int error = errno;
  const bool restored = undo();
  fail<std::runtime_error>(path_,
                           ": cannot write the file: ", std::generic_category().message(error),
                           remedy, restored && existed_ ? "; the old file is unchanged" : "");
}

}  // namespace dynet::detail
