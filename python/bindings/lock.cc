#include "lock.h"

#include <chrono>
#include <future>
#include <list>
#include <optional>
#include <thread>

namespace dynet::python {
namespace {

struct Waiter {
  std::thread::id thread;
  std::promise<void> turn;
};

// The GIL guards these. A mutex's atomic operations would be a tenth of the cost of adding a node.
std::thread::id holder;
unsigned depth = 0;
std::list<Waiter*> waiters;
std::optional<std::thread::id> last_thread;

/// Returns whether the lock was handed to this thread in time.
bool wait_for_turn() {
  Waiter waiter{std::this_thread::get_id(), {}};
  const std::future<void> turn = waiter.turn.get_future();
  waiters.push_back(&waiter);
  without_gil([&] { turn.wait_for(std::chrono::milliseconds(50)); });
  return waiters.remove(&waiter) == 0;
}

}  // namespace

Lock::Lock() {
  const std::thread::id self = std::this_thread::get_id();
  if (last_thread && self != *last_thread) {
    PyErr_SetNone(PyExc_SystemExit);
    throw nb::python_error();
  }
  while (depth > 0 && holder != self) {
    if (wait_for_turn()) return;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  holder = self;
  ++depth;
}

Lock::~Lock() {
  if (--depth > 0 || waiters.empty()) return;
  // It is handed over, or a thread that computes in a loop would always be first to take it again.
  Waiter& next = *waiters.front();
  waiters.pop_front();
  holder = next.thread;
  depth = 1;
  next.turn.set_value();
}

bool Lock::is_nested() { return depth > 1; }

void Lock::shut_out_other_threads() {
  last_thread = std::this_thread::get_id();
  // One whose wait timed out may have joined the queue again behind this thread.
  do {
    const Lock turn;
  } while (depth > 0);
}

bool Lock::forget_other_threads() {
  waiters.clear();
  return holder != std::this_thread::get_id() && std::exchange(depth, 0) > 0;
}

}  // namespace dynet::python
