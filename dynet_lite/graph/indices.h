#pragma once

#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <vector>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/graph/expression.h"

namespace dynet::detail {

/// The argument of every op that takes indices. It may be a number, a vector or a braced list of
/// them, a vector of such vectors, a pointer to any of those, or an index expression. What is
/// passed by value is copied and checked at once. What is passed by pointer is read and checked at
/// each forward, and must live until then; a vector may change its length meanwhile.
class Indices {
 public:
  using Lists = std::vector<std::vector<unsigned>>;
  enum class Kind { kValues, kLists, kBoundValue, kBoundValues, kBoundLists, kExpression };

  Indices() = default;
  /// A template, so that a literal 0 is not taken for a null pointer.
  template <class Number, std::enable_if_t<std::is_convertible_v<Number, unsigned>, int> = 0>
  Indices(const Number& index) : one_(static_cast<unsigned>(index)), values_(&one_, 1) {}
  Indices(std::initializer_list<unsigned> indices) : values_(indices) {}
  Indices(const std::vector<unsigned>& indices) : values_(indices) {}
  template <class Iterator, class = typename std::iterator_traits<Iterator>::value_type>
  Indices(Iterator first, Iterator last) : copied_(first, last), values_(copied_) {}
  Indices(std::initializer_list<std::vector<unsigned>> lists)
      : kind_(Kind::kLists), lists_(lists) {}
  Indices(const Lists& lists) : kind_(Kind::kLists), lists_(lists) {}
  Indices(const unsigned* index) : kind_(Kind::kBoundValue), address_(index) {}
  Indices(const std::vector<unsigned>* indices) : kind_(Kind::kBoundValues), address_(indices) {}
  Indices(const Lists* lists) : kind_(Kind::kBoundLists), address_(lists) {}
  Indices(const Expression& indices) : kind_(Kind::kExpression), address_(&indices) {}
  Indices(const Indices&) = delete;
  Indices& operator=(const Indices&) = delete;

  Kind kind() const { return kind_; }
  Span<unsigned> values() const { return values_; }
  Span<std::vector<unsigned>> lists() const { return lists_; }
  /// Of what is bound, or of the expression.
  const void* address() const { return address_; }

 private:
  Kind kind_ = Kind::kValues;
  unsigned one_ = 0;
  std::vector<unsigned> copied_;
  Span<unsigned> values_;
  Span<std::vector<unsigned>> lists_;
  const void* address_ = nullptr;
};

}  // namespace dynet::detail
