#pragma once

#include <string>
#include <system_error>

namespace dynet::detail {

/// A std::system_error that reads exactly as it is given, so that a remedy can come last.
class FileFailure : public std::system_error {
 public:
  FileFailure(int error, const std::string& message)
      : std::system_error(error, std::generic_category()), message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  /// Unlike a string, it is copied without throwing.
  std::runtime_error message_;
};

}  // namespace dynet::detail
