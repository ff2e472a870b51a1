#pragma once

#include <iostream>
#include <sstream>
#include <stdexcept>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

/// For a node of your own that cannot run on a GPU.
class cuda_not_implemented : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// An error that a GPU reported.
class cuda_exception : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace dynet

// Each message is a chain for a stream, as in "size " << n, so it cannot go in parentheses. Each
// macro is a whole statement: programs leave out the semicolon after it.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DYNET_THROW_UNLESS(condition, Error, message) \
  do {                                                \
    if (condition) break;                             \
    std::ostringstream dynet_message;                 \
    dynet_message << message;                         \
    throw Error(dynet_message.str());                 \
  } while (false);
// NOLINTEND(bugprone-macro-parentheses)

#define DYNET_RUNTIME_ERR(message) DYNET_THROW_UNLESS(false, std::runtime_error, message)
#define DYNET_NO_CUDA_IMPL_ERROR(op) DYNET_RUNTIME_ERR((op) << " does not run on a GPU")

#ifdef DYNET_SKIP_ARG_CHECK
#define DYNET_ARG_CHECK(condition, message)
#else
#define DYNET_ARG_CHECK(condition, message) \
  DYNET_THROW_UNLESS(condition, std::invalid_argument, message)
#endif
#define DYNET_INVALID_ARG(message) DYNET_ARG_CHECK(false, message)

#ifdef DYNET_DO_ASSERT
#define DYNET_ASSERT(condition, message) DYNET_THROW_UNLESS(condition, std::runtime_error, message)
#else
#define DYNET_ASSERT(condition, message)
#endif
