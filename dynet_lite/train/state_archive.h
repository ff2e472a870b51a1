#pragma once

#include <algorithm>
#include <cstddef>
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
  /// those. A vector must have its right size before it is read; see `list`.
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

  /// Transfers a vector or a string of any size up to `limit`. One that is read grows as its items
  /// arrive, so a damaged size takes no more memory than the stream holds.
  template <class List>
  void list(List& items, size_t limit) {
    constexpr size_t kPiece = 4096;
    const size_t size = bounded_count(items.size(), limit);
    if (reads_) items.clear();
    for (size_t done = 0; done < size; done += kPiece) {
      const size_t end = std::min(done + kPiece, size);
      if (reads_) items.resize(end);
      transfer_each(&items[done], end - done);
    }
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
    expect_count(items.size());
    transfer_each(items.data(), items.size());
  }
  template <class Item>
  void transfer_each(Item* items, size_t count) {
    if constexpr (std::is_arithmetic_v<Item>) {
      raw(items, count);
    } else {
      for (size_t i = 0; i < count; ++i) transfer(items[i]);
    }
  }
  void transfer(bool& flag);
  void transfer(std::string& text) { list(text, text.max_size()); }
  void expect_count(size_t count);
  size_t bounded_count(size_t count, size_t limit);
  void transfer_bytes(void* memory, size_t count);

  std::unique_ptr<Boost> boost_;
  const char* caller_;
  bool reads_;
};

}  // namespace dynet
