#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace examples {

/// An error whose message begins with a file's name.
struct FileError : std::runtime_error {
  FileError(const std::string& path, const std::string& cause)
      : std::runtime_error(path + ": " + cause) {}
  FileError(const std::string& path, size_t line, const std::string& cause)
      : FileError(path, "line " + std::to_string(line) + " " + cause) {}
};

/// All the bytes of a file, unpacked if it is gzipped. Refuses more than 1 GiB.
std::string read_file(const std::string& path);

/// The CRC of all that read_file has returned, which ties a checkpoint to its data.
unsigned long checksum_of_files_read();

/// The lines of a UTF-8 file, without a byte order mark or line ends of any kind.
std::vector<std::string> read_lines(const std::string& path);

}  // namespace examples
