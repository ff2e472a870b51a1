#pragma once

#include <charconv>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

#include "dynet_lite/params/collection.h"

namespace dynet::detail {

/// Lines that must be equal on all ranks, such as shapes and settings. A collective only hashes
/// them, which allocates nothing, and lists them again as text if the hashes differ.
class Fingerprint {
 public:
  explicit Fingerprint(bool keeps_text) : keeps_text_(keeps_text) {}

  /// Adds one line, made of strings, numbers and shapes.
  template <class... Parts>
  void add(const Parts&... parts) {
    (append(parts), ...);
    append("\n");
  }
  /// Adds the name, shape and decay of each parameter, and whether it is updated.
  void add_layout(const ParameterCollection& model);
  /// Adds a checksum of each parameter that is updated, and of the frozen ones too if `all`.
  void add_weights(const ParameterCollection& model, bool all);

  uint64_t hash() const { return hash_; }
  const std::string& text() const { return text_; }

 private:
  void append(std::string_view part);
  void append(const Dim& dim);
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void append(Number number) {
    char digits[32];
    const char* end = std::to_chars(digits, std::end(digits), +number).ptr;
    append(std::string_view(digits, end - digits));
  }

  bool keeps_text_;
  uint64_t hash_ = 0;
  std::string text_;
};

/// For a collective in which the ranks have nothing to compare.
inline void describe_nothing(Fingerprint& /*fingerprint*/) {}

/// A hash of a parameter's stored weights.
uint64_t checksum_of(const ParameterStorageBase& parameter);

}  // namespace dynet::detail
