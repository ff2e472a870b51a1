#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace dynet {

/// A read-only view of consecutive items. Stands in for std::span, as the public headers are C++17.
template <class T>
class Span {
 public:
  Span() = default;
  /// A view of `count` items from `first` on.
  Span(const T* first, size_t count) : first_(first), count_(count) {}
  /// Valid until the end of the full expression, like the list itself.
  Span(std::initializer_list<T> items) : Span(items.begin(), items.size()) {}
  /// A view of all the items of a container, such as a std::vector.
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<const Container&>().data()), const T*>>>
  Span(const Container& items) : Span(items.data(), items.size()) {}

  const T* data() const { return first_; }
  const T* begin() const { return first_; }
  const T* end() const { return first_ + count_; }
  size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  const T& operator[](size_t i) const { return first_[i]; }

 private:
  const T* first_ = nullptr;
  size_t count_ = 0;
};

}  // namespace dynet
