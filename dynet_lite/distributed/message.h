#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

/// Packs plain values for other ranks, which run the same program on the same kind of machine.
class MessageWriter {
 public:
  /// Starts a new message in the old one's memory.
  void clear() { bytes_.clear(); }
  template <class T>
  void put(const T* values, size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (count > 0) bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(T));
  }
  template <class T>
  void put(const T& value) {
    put(&value, 1);
  }
  void put_text(std::string_view text) {
    put(static_cast<uint32_t>(text.size()));
    put(text.data(), static_cast<uint32_t>(text.size()));
  }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Unpacks them.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes = {}) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  template <class T>
  void get(T* values, size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (count > 0) std::memcpy(values, take(count * sizeof(T)).data(), count * sizeof(T));
  }
  template <class T>
  T get() {
    T value{};
    get(&value, 1);
    return value;
  }
  std::string_view get_text() { return take(get<uint32_t>()); }

 private:
  std::string_view take(size_t count) {
    require<std::runtime_error>(count <= rest_.size(), "mpi: a rank's message is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace dynet::detail
