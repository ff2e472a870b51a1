#include "dynet_lite/params/files/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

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
    {0, "PK\x03\x04", "a zip archive, such as PyTorch writes; convert it to safetensors"},
    {0, "\x93NUMPY", "a NumPy array; write it with numpy.savetxt, or as safetensors"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
};

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor < 0 ? errno : load(descriptor);
  if (descriptor >= 0) close(descriptor);
  if (error != 0) fail("cannot read the file: ", std::generic_category().message(error));
}

InputFile::~InputFile() {
  if (mapping_ != nullptr) munmap(mapping_, bytes_.size());
}

/// Returns an errno value, or 0.
int InputFile::load(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return errno;
  if (S_ISCHR(status.st_mode)) return ENODEV;  // It may never end.
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (memory != MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr): POSIX's macro
      mapping_ = memory;
      bytes_ = {static_cast<const char*>(memory), size};
      return 0;
    }
  }
  std::array<char, 1 << 16> block;
  while (const ssize_t count = read(descriptor, block.data(), block.size())) {
    if (count > 0) piped_.append(block.data(), count);
    if (count < 0 && errno != EINTR) return errno;
  }
  bytes_ = piped_;
  return 0;
}

std::string_view InputFile::text() const {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  reject_known_format();
  return bytes_.substr(bytes_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

void InputFile::reject_known_format() const {
  for (const KnownFormat& format : kKnownFormats) {
    if (bytes_.size() > format.offset &&
        bytes_.substr(format.offset).starts_with(format.signature)) {
      fail("this is ", format.description);
    }
  }
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string shown = "\"";
  for (const char c : text.substr(0, kLongest)) shown += c >= ' ' && c <= '~' ? c : '?';
  return shown + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace dynet::detail
