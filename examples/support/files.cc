#include "support/files.h"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string_view>

namespace examples {
namespace {

constexpr size_t kLargestFile = size_t{1} << 30;

uLong checksum_so_far = 0;

}  // namespace

std::string read_file(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw FileError(path, std::string("cannot open the file: ") + std::strerror(errno));

  std::string bytes;
  std::array<char, 1 << 16> block;
  for (int count = 0; (count = gzread(file.get(), block.data(), block.size())) > 0;) {
    bytes.append(block.data(), count);
    if (bytes.size() > kLargestFile) throw FileError(path, "the file is over the limit of 1 GiB");
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) {
    throw FileError(path, std::string("cannot read the file: ") + std::strerror(errno));
  }
  if (status == Z_BUF_ERROR) throw FileError(path, "the file is cut short; get it again");
  if (status != Z_OK) throw FileError(path, "the compressed data are damaged; get the file again");
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  checksum_so_far = crc32_z(checksum_so_far, data, bytes.size());
  return bytes;
}

unsigned long checksum_of_files_read() { return checksum_so_far; }

std::vector<std::string> read_lines(const std::string& path) {
  const std::string bytes = read_file(path);
  if (bytes.find('\0') != std::string::npos) {
    throw FileError(path, "this is binary or UTF-16; save it as UTF-8 text");
  }
  std::string_view text = bytes;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

}  // namespace examples
