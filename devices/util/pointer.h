#pragma once

#include <type_traits>

namespace dynet::detail {

/// A T*, for a function that also has an overload for numbers. Unlike a plain pointer it does not
/// take 0 or {0} for null, so those go to the other overload.
template <class T>
class Pointer {
 public:
  template <class Address, class = std::enable_if_t<std::is_convertible_v<Address, T*>>>
  Pointer(Address address) : address_(address) {}

  operator T*() const { return address_; }
  T* operator->() const { return address_; }

 private:
  T* address_;
};

}  // namespace dynet::detail
