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
  FunctionRef(F&& function) {  // NOLINT(bugprone-forwarding-reference-overload): constrained above
    using Target = std::remove_reference_t<F>;
    if constexpr (std::is_function_v<Target>) {
      target_.function = reinterpret_cast<void (*)()>(&function);
      call_ = [](Pointer target, Arguments... arguments) {
        return static_cast<Result>(
            reinterpret_cast<Target*>(target.function)(std::forward<Arguments>(arguments)...));
      };
    } else {
      target_.object = const_cast<std::remove_const_t<Target>*>(&function);
      call_ = [](Pointer target, Arguments... arguments) {
        return static_cast<Result>(
            (*static_cast<Target*>(target.object))(std::forward<Arguments>(arguments)...));
      };
    }
  }

  Result operator()(Arguments... arguments) const {
    return call_(target_, std::forward<Arguments>(arguments)...);
  }

 private:
  union Pointer {
    void* object;
    void (*function)();
  };

  Pointer target_{};
  Result (*call_)(Pointer, Arguments...);
};

}  // namespace dynet
