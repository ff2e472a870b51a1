#include "lock.h"

#include <chrono>
#include <mutex>

namespace dynet::python {
namespace {

std::timed_mutex module_mutex;
thread_local unsigned lock_depth = 0;

}  // namespace

Lock::Lock() {
  if (lock_depth == 0 && !module_mutex.try_lock()) {
    const auto wait = [] { return module_mutex.try_lock_for(std::chrono::milliseconds(50)); };
    while (!without_gil(wait)) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
  }
  ++lock_depth;
}

Lock::~Lock() {
  if (--lock_depth == 0) module_mutex.unlock();
}

bool Lock::is_nested() { return lock_depth > 1; }

}  // namespace dynet::python
