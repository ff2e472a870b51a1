#pragma once

#include <type_traits>
#include <utility>

namespace dynet {

template <class Signature>
class FunctionRef;

/// A callback for the length of one call. Unlike std::function, it never allocates.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F, class = std::enable_if_t<std::is_invocable_r_v<Result, F&, Arguments...> &&
                                              !std::is_same_v<std::decay_t<F>, FunctionRef>>>
  FunctionRef(F&& function)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : target_(const_cast<void*>(reinterpret_cast<const void*>(&function))), call_(call<F>) {}

  Result operator()(Arguments... arguments) const {
    return call_(target_, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class F>
  static Result call(void* target, Arguments... arguments) {
    auto& function = *reinterpret_cast<std::remove_reference_t<F>*>(target);
    return static_cast<Result>(function(std::forward<Arguments>(arguments)...));
  }

  /// An object or, as POSIX allows, a function.
  void* target_;
  Result (*call_)(void*, Arguments...);
};

}  // namespace dynet
