#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "dynet_lite/params/collection.h"

namespace dynet::detail {

/// What ranks must agree on. It is listed at each step for its digest alone, which allocates
/// nothing, and once more as lines of text if the digests differ.
class Facts {
 public:
  explicit Facts(bool as_text) : as_text_(as_text) {}

  /// One fact, from strings and numbers.
  template <class... Parts>
  void add(const Parts&... parts) {
    (put(parts), ...);
    put("\n");
  }
  /// The name, shape and decay of each parameter, and whether it is updated.
  void add_layout(const ParameterCollection& model);
  /// A checksum of each parameter that is updated, and of the others too if `all`.
  void add_weights(const ParameterCollection& model, bool all);

  uint64_t digest() const { return digest_; }
  const std::string& text() const { return text_; }

 private:
  void put(std::string_view part);
  void put(const Dim& dim);
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  void put(Number number) {
    char digits[32];
    put(std::string_view(digits, std::to_chars(digits, std::end(digits), +number).ptr));
  }

  bool as_text_;
  uint64_t digest_ = 0;
  std::string text_;
};

/// A fast hash that goes on from `seed`.
uint64_t hash_of(std::string_view bytes, uint64_t seed = 0);

}  // namespace dynet::detail
