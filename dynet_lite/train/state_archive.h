#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace dynet {

class Device;

/// Saves or loads an object's fields, to the bit, so that one list of them serves both ways:
///
///   void transfer_state(StateArchive& archive) { archive(steps_, scales_, normalizer_); }
///
/// It wraps a binary archive of Boost.Serialization, whose bytes here are the same in every Boost.
class StateArchive {
 public:
  /// An archive that writes to `out`, which must outlive it. Its errors begin with `caller`.
  explicit StateArchive(std::ostream& out, const char* caller = "StateArchive");
  /// An archive that reads from `in`, which must outlive it. Its errors begin with `caller`.
  explicit StateArchive(std::istream& in, const char* caller = "StateArchive");
  ~StateArchive();

  /// Whether the archive loads fields rather than saves them.
  bool reads() const { return reads_; }

  /// Transfers numbers, enums, strings, objects that have a transfer_state, and vectors of any of
  /// those. A vector must have its right size before it is read; see transfer_size.
  template <class... Items>
  void operator()(Items&... items) {
    (transfer(items), ...);
  }

  /// Transfers `count` consecutive numbers. Reading throws if another count was saved.
  template <class Number>
  void array(Number* numbers, size_t count) {
    static_assert(std::is_arithmetic_v<Number>);
    expect_count(count);
    raw(numbers, count);
  }

  /// Transfers the size of a vector, to which reading resizes it. A saved size above `limit` is
  /// refused, so that a damaged one cannot cause a huge allocation.
  template <class Item>
  void transfer_size(std::vector<Item>& items, size_t limit) {
    items.resize(bounded_count(items.size(), limit));
  }

  /// Transfers the bytes of `count` plain values, with no count before them.
  template <class Value>
  void raw(Value* values, size_t count) {
    static_assert(std::is_trivially_copyable_v<Value>);
    transfer_bytes(values, count * sizeof(Value));
  }
  /// Transfers `bytes` bytes of a device's memory, with no count before them.
  void raw(Device& device, void* memory, size_t bytes);

 private:
  struct Boost;

  template <class Item>
  void transfer(Item& item) {
    if constexpr (std::is_arithmetic_v<Item> || std::is_enum_v<Item>) {
      raw(&item, 1);
    } else {
      item.transfer_state(*this);
    }
  }
  template <class Item>
  void transfer(std::vector<Item>& items) {
    if constexpr (std::is_arithmetic_v<Item>) {
      array(items.data(), items.size());
    } else {
      expect_count(items.size());
      for (Item& item : items) transfer(item);
    }
  }
  void transfer(bool& flag);
  void transfer(std::string& text);
  void expect_count(size_t count);
  size_t bounded_count(size_t count, size_t limit);
  void transfer_bytes(void* memory, size_t count);

  std::unique_ptr<Boost> boost_;
  const char* caller_;
  bool reads_;
};

}  // namespace dynet
