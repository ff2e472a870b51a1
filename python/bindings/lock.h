#pragma once

// Python's threads share one graph, and the GIL is released while it computes. So every call holds
// the module's own lock.

#include <utility>

#include "module.h"

namespace dynet::python {

/// Holds that lock, which a thread may take again. Make and end it with the GIL held. It
/// releases that while it waits, and heeds Ctrl-C.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

  /// Whether this call came from a callback of another.
  static bool is_nested();
  /// Waits for the calls that are under way, and has later ones of other threads raise SystemExit.
  /// An ending interpreter would kill a daemon thread in the middle of the library.
  static void shut_out_other_threads();
  /// For a forked child, in which they do not exist. Returns whether one was in a call.
  static bool forget_other_threads();
};

/// Adds a function or a method that holds the lock.
template <class Scope, class Function, class... Extra>
void def(Scope& scope, const char* name, Function&& function, const Extra&... extra) {
  scope.def(name, std::forward<Function>(function), extra..., nb::call_guard<Lock>());
}

/// Lets other threads run during work that touches no Python object.
template <class Work>
decltype(auto) without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace dynet::python
