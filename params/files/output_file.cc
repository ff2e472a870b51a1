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
#include "dynet_lite/params/files/append_marker.h"
#include "dynet_lite/params/files/file_failure.h"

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

bool copy_range(const Descriptor& from, const Descriptor& to, uint64_t start, uint64_t end) {
  std::array<char, 1 << 16> block;
  while (start < end) {
    const ssize_t count =
        pread(from.get(), block.data(), std::min<uint64_t>(block.size(), end - start), start);
    if (count == 0) errno = EIO;
    if (count <= 0 || !write_all(to, {block.data(), static_cast<size_t>(count)}, start)) {
      return false;
    }
    start += count;
  }
  return true;
}

/// Pipes cannot be synced, nor can folders on some file systems, and that is no failure.
bool sync_to_disk(const Descriptor& file) {
  return fsync(file.get()) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/// A network file system reports some failures only to a close, which any copy of the descriptor
/// will do for.
bool close_succeeds(const Descriptor& file) {
  const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && close(copy) == 0;
}

/// Not a hidden name, so that a file which a kill leaves behind is noticed.
std::string temporary_path_for(const fs::path& target) {
  constexpr size_t kLongestStem = 200;
  const std::string stem = target.filename().string().substr(0, kLongestStem);
  return target.parent_path() / join(stem, ".tmp-", std::random_device()());
}

/// Gives a temporary file the old file's attributes, as far as the process may.
void copy_attributes(const Descriptor& file, const std::string& old_path, const struct stat& old) {
  constexpr int kOthersToGroup = 3;
  os::copy_extended_attributes(old_path, file.get());
  mode_t mode = old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  // What the old group was allowed is not meant for another.
  if (fchown(file.get(), -1, old.st_gid) != 0) mode &= ~S_IRWXG | (mode << kOthersToGroup);
  fchmod(file.get(), mode);
  // Last, as only the owner may do the rest. Only root may give a file away.
  [[maybe_unused]] const int given = fchown(file.get(), old.st_uid, -1);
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

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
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
    end_ = rollback_size_ = old.st_size;
  } else {
    open_temporary(old);
  }
}

OutputFile::~OutputFile() {
  if (stage_ == Stage::kTemporary || stage_ == Stage::kAppending) roll_back();
}

void OutputFile::open_temporary(const struct stat& old) {
  stage_ = Stage::kTemporary;
  check(!existed_ || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0);
  temporary_path_ = temporary_path_for(target_);
  const mode_t mode = existed_ ? 0600 : 0666;
  // A file without a name leaves nothing behind if the process is killed.
  descriptor_ = Descriptor(os::open_unnamed_file(folder_, mode));
  if (!descriptor_.is_open()) {
    descriptor_ =
        Descriptor(open(temporary_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    check(descriptor_.is_open(), "; save to a folder in which you can make files");
    temporary_is_named_ = true;
  }
  if (existed_) copy_attributes(descriptor_, target_, old);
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

void OutputFile::begin_append() {
  // Those who append to one file take turns, where the file system has locks.
  while (flock(descriptor_.get(), LOCK_EX) != 0 && errno == EINTR) continue;
  const InputFile file(path_, duplicate(), InputFile::Access::kAnywhere);
  append_start_ = append_marker::committed_size(file);
  if (append_start_ != end_) rollback_size_ = append_start_;  // What others have added stays.
  end_ = append_start_;
  stage_ = Stage::kAppending;
  check(ftruncate(descriptor_.get(), end_) == 0);
}

void OutputFile::write_through(std::string_view bytes) {
  require<std::runtime_error>(stage_ != Stage::kFailed, path_,
                              ": an earlier write failed; save again from the start");
  if (stage_ == Stage::kStreaming) return check(write_all(descriptor_, bytes, {}));
  if (stage_ == Stage::kInPlace) begin_append();
  if (stage_ == Stage::kAppending) {
    const uint64_t markers_before = (end_ + bytes.size()) / append_marker::kSize + 1;
    check(write_all(descriptor_, append_marker::for_append_at(append_start_),
                    markers_before * append_marker::kSize));
  }
  check(write_all(descriptor_, bytes, end_));
  end_ += bytes.size();
}

void OutputFile::sync() {
  write_through(buffer_);
  buffer_.clear();
  check(sync_to_disk(descriptor_) && close_succeeds(descriptor_));
  if (stage_ != Stage::kAppending) return;
  check(ftruncate(descriptor_.get(), end_) == 0 && sync_to_disk(descriptor_));
  flock(descriptor_.get(), LOCK_UN);
  continue_in_place();
}

void OutputFile::continue_in_place() {
  stage_ = Stage::kInPlace;
  // An old file that was replaced cannot be brought back, so what stands in its place stays.
  if (existed_ && mode_ == Mode::kReplace) rollback_size_ = end_;
}

void OutputFile::commit() {
  sync();
  if (is_temporary()) replace_target();
}

void OutputFile::replace_target() {
  check(temporary_is_named_ || os::name_file(descriptor_.get(), temporary_path_));
  temporary_is_named_ = true;
  if (rename(temporary_path_.c_str(), target_.c_str()) != 0) {
    // A mount point cannot be replaced, nor can another user's file in a folder such as /tmp.
    check(errno == EBUSY || errno == EPERM);
    overwrite_target();
  }
  temporary_is_named_ = false;
  continue_in_place();
  // The new name must last through a power cut too.
  const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  check(!folder.is_open() || sync_to_disk(folder));
}

/// Copies the temporary file over the target. That takes many steps, so until the last the target
/// begins with zeros, which no reader accepts, and the temporary file stays beside it.
void OutputFile::overwrite_target() {
  constexpr std::string_view kZeros("\0\0\0\0\0\0\0\0", 8);
  Descriptor target(open(target_.c_str(), O_RDWR | O_CLOEXEC));
  check(target.is_open());
  const auto copy = [&](uint64_t start, uint64_t end) {
    return copy_range(descriptor_, target, start, std::min(end, end_));
  };

  // What needs more room goes first, since that can be undone.
  const off_t old_size = lseek(target.get(), 0, SEEK_END);
  check(old_size >= 0);
  if (!copy(old_size, end_) || !sync_to_disk(target)) {
    const int error = errno;
    existed_ = ftruncate(target.get(), old_size) == 0;
    errno = error;
    check(false);
  }

  temporary_is_named_ = false;  // From here on a failure leaves it.
  if (!write_all(target, kZeros, 0) || !sync_to_disk(target) || !copy(kZeros.size(), old_size) ||
      ftruncate(target.get(), end_) != 0 || !sync_to_disk(target) || !copy(0, kZeros.size()) ||
      !sync_to_disk(target) || !close_succeeds(target)) {
    const int error = errno;
    roll_back();
    fail<std::runtime_error>(path_, ": cannot write over the file, which cannot be replaced: ",
                             std::generic_category().message(error), "; the new one is whole in ",
                             temporary_path_);
  }
  unlink(temporary_path_.c_str());
  descriptor_ = std::move(target);
}

bool OutputFile::roll_back() noexcept {
  bool restored = is_temporary();
  if (temporary_is_named_) unlink(temporary_path_.c_str());
  if (stage_ == Stage::kAppending || stage_ == Stage::kInPlace) {
    const int file = descriptor_.get();
    struct stat status {};
    const bool untouched = fstat(file, &status) == 0 && status.st_nlink > 0 &&
                           (stage_ == Stage::kAppending || std::cmp_equal(status.st_size, end_));
    if (untouched && !existed_ && rollback_size_ == 0) {
      unlink(target_.c_str());
    } else if (untouched) {
      restored = ftruncate(file, rollback_size_) == 0 && mode_ == Mode::kAppend;
    }
    flock(file, LOCK_UN);
  }
  temporary_is_named_ = false;
  descriptor_ = Descriptor();
  stage_ = Stage::kFailed;
  return restored;
}

void OutputFile::check(bool succeeded, const char* remedy) {
  if (succeeded) return;
  const int error = errno;
  const bool restored = roll_back();
  throw FileFailure(error,
                    join(path_, ": cannot write the file: ", std::generic_category().message(error),
                         remedy, restored && existed_ ? "; the old file is unchanged" : ""));
}

}  // namespace dynet::detail
