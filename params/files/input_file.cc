#include "dynet_lite/params/files/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "dynet_lite/devices/system/system.h"
#include "dynet_lite/params/files/file_failure.h"

namespace dynet::detail {
namespace {

using namespace std::string_view_literals;

struct KnownFormat {
  size_t offset;
  std::string_view signature;
  const char* description;
};

constexpr const char* kDynet1 =
    "a DyNet 1 model (a Boost archive); load it with DyNet 1 and save it in DyNet 2's text format";
constexpr const char* kUtf16 = "UTF-16 text; save it as UTF-8";

constexpr KnownFormat kKnownFormats[] = {
    {0, "22 serialization::archive", kDynet1},
    {8, "serialization::archive", kDynet1},
    {0, kCheckpointMagic, "a checkpoint; read it with Checkpoint::load"},
    {5, "\0\0\0{"sv, "a safetensors file; read it with SafetensorsLoader"},
    {0, "\xFF\xFE", kUtf16},
    {0, "\xFE\xFF", kUtf16},
    {0, "\x1F\x8B", "compressed with gzip; unpack it first"},
    {4, "1AY&SY", "compressed with bzip2; unpack it first"},
    {0, "\xFD\x37zXZ", "compressed with xz; unpack it first"},
    {0, "\x28\xB5\x2F\xFD", "compressed with zstd; unpack it first"},
    {0, "\xBA\x16\x4F\x2F", "a binary fastText model; use the .vec file that goes with it"},
    {0, "\x89HDF\r\n", "an HDF5 file, such as Keras writes; convert it to safetensors"},
    {0, "\0\0\0\0\0\0\0\0"sv, "a file that begins with zeros; it was never written to its end"},
    {0, "PK\x03\x04",
     "a zip archive, such as PyTorch writes; unpack it, or convert it to safetensors"},
    {0, "\x93NUMPY", "a NumPy array; write it with numpy.savetxt, or as safetensors"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
};

[[noreturn]] void reject_unreadable(const std::string& path, int error) {
  throw FileFailure(error,
                    join(path, ": cannot read the file: ", std::generic_category().message(error)));
}

Descriptor open_to_read(const std::string& path) {
  Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor.is_open()) reject_unreadable(path, errno);
  return descriptor;
}

}  // namespace

InputFile::InputFile(const std::string& path, Access access)
    : InputFile(path, open_to_read(path), access) {}

InputFile::InputFile(std::string path, Descriptor descriptor, Access access)
    : path_(std::move(path)), descriptor_(std::move(descriptor)), version_(current_version()) {
  if (version_) {
    size_ = version_->size;
  } else if (access == Access::kAnywhere) {
    buffer_pipe();
  }
}

std::optional<InputFile::Version> InputFile::current_version() const {
  struct stat status {};
  if (fstat(descriptor_.get(), &status) != 0) reject_unreadable(path_, errno);
  if (S_ISCHR(status.st_mode)) reject_unreadable(path_, ENODEV);  // It may never end.
  if (!S_ISREG(status.st_mode)) return {};
  return Version{status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
                 os::nanosecond_of_last_write(status)};
}

void InputFile::buffer_pipe() {
  constexpr size_t kBlock = 1 << 16;
  std::string bytes;
  for (std::string block; !(block = read(bytes.size(), kBlock)).empty();) bytes += block;
  size_ = bytes.size();
  piped_ = std::move(bytes);
}

size_t InputFile::read(uint64_t offset, char* to, size_t count) const {
  if (offset >= size_) return 0;
  if (piped_) return piped_->copy(to, count, offset);
  const int source = descriptor_.get();
  size_t done = 0;
  while (done < count) {
    const ssize_t step = version_ ? pread(source, to + done, count - done, offset + done)
                                  : ::read(source, to + done, count - done);
    if (step == 0) break;
    if (step < 0 && errno != EINTR) reject_unreadable(path_, errno);
    if (step > 0) done += step;
  }
  require(version_ == current_version() &&
              (!version_ || done == std::min<uint64_t>(count, size_ - offset)),
          "the file changed while it was being read; load it once it has been written");
  return done;
}

std::string InputFile::read(uint64_t offset, size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read(offset, bytes.data(), count));
  return bytes;
}

void InputFile::reject_known_format(std::string_view start) const {
  for (const KnownFormat& format : kKnownFormats) {
    if (start.size() > format.offset && start.substr(format.offset).starts_with(format.signature)) {
      fail("this is ", format.description);
    }
  }
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string quoted = "\"";
  for (const char c : text.substr(0, kLongest)) quoted += c >= ' ' && c <= '~' ? c : '?';
  return quoted + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace dynet::detail
