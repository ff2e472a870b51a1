#pragma once

#include <utility>

namespace dynet::detail {

/// Calls a function, which must not throw, at the end of a scope, however that ends.
template <class Function>
class ScopeExit {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ~ScopeExit() { function_(); }

 private:
  Function function_;
};

}  // namespace dynet::detail
