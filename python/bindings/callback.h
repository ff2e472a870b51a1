#pragma once

// Calls from the library back into Python.

#include <exception>
#include <stdexcept>
#include <type_traits>

#include "lock.h"

namespace dynet::python {

/// Lends Python a view of one of the library's objects, and empties it afterwards, since a program
/// may keep it.
template <class View>
class Loan {
 public:
  explicit Loan(View view) : object_(nb::cast(view)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { *nb::inst_ptr<View>(object_) = {}; }

  const nb::object& object() const { return object_; }

 private:
  nb::object object_;
};

/// Runs a search without the GIL, and its callbacks with it. A search takes an exception for one
/// failed member and goes on, which would swallow a program's mistake, or Ctrl-C. So the first one
/// fails all later calls, and is raised when the search gives up.
class Callbacks {
 public:
  template <class Work>
  auto call(const Work& work) {
    const nb::gil_scoped_acquire acquired;
    if (error_ == nullptr) {
      try {
        const Lock unless_exiting;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        return work();
      } catch (...) {
        error_ = std::current_exception();
      }
    }
    throw std::runtime_error("the Python function raised an exception");
  }

  template <class Search>
  auto run(const Search& search) {
    std::invoke_result_t<Search> result{};
    try {
      result = without_gil(search);
    } catch (...) {
      if (error_ == nullptr) throw;
    }
    if (error_ != nullptr) std::rethrow_exception(error_);
    return result;
  }

 private:
  std::exception_ptr error_;
};

}  // namespace dynet::python
