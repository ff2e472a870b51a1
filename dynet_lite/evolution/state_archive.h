#pragma once

#include <cstddef>
#include <iosfwd>
#include <type_traits>
#include <vector>

namespace dynet {

/// Writes numbers to a checkpoint or reads them back, to the bit, so that one list of an object's
/// members serves for both.
class StateArchive {
 public:
  /// One that writes, and one that reads. The stream must outlive it.
  explicit StateArchive(std::ostream& out) : out_(&out) {}
  explicit StateArchive(std::istream& in) : in_(&in) {}

  /// Whether it is one that reads.
  bool reads() const { return in_ != nullptr; }

  /// Transfers numbers and vectors of numbers. A vector must have its right size before it is read.
  template <class... Items>
  void operator()(Items&... items) {
    (transfer(items), ...);
  }

  /// Likewise for `count` numbers in a row.
  template <class Number>
  void array(Number* numbers, size_t count) {
    static_assert(std::is_arithmetic_v<Number>);
    expect_count(count);
    bytes(numbers, count * sizeof(Number));
  }

 private:
  template <class Number>
  void transfer(Number& number) {
    static_assert(std::is_arithmetic_v<Number>);
    bytes(&number, sizeof number);
  }
  template <class Number>
  void transfer(std::vector<Number>& numbers) {
    array(numbers.data(), numbers.size());
  }
  void expect_count(size_t count);
  void bytes(void* memory, size_t count);

  std::ostream* out_ = nullptr;
  std::istream* in_ = nullptr;
};

}  // namespace dynet
