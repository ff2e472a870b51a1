#pragma once

#include <exception>
#include <sstream>
#include <stdexcept>
#include <string>

namespace dynet {

/// Thrown when a device cannot supply the memory asked of it.
class out_of_memory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// The parts as one string, in the same spelling under any locale.
template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  text.exceptions(std::ios::badbit);  // Or a lack of memory would cut the text short in silence.
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// Throws an Error that reads "op: cause; remedy" when given those parts.
template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(join(parts...));
}

template <class Error = std::invalid_argument, class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail<Error>(parts...);
}

/// An error in a step of an op. The step does not know which function the user called, so that
/// function adds its name as the error passes through `in_op`.
class OpFailure {
 public:
  /// Throws the same error, beginning with `op` in place of any earlier name.
  [[noreturn]] virtual void rethrow_in(const char* op) const = 0;

 protected:
  ~OpFailure() = default;
};

template <class Error>
class OpError final : public Error, public OpFailure {
 public:
  OpError(const std::string& prefix, const std::string& cause)
      : Error(prefix + cause), prefix_size_(prefix.size()) {}
  [[noreturn]] void rethrow_in(const char* op) const override {
    throw OpError(join(op, ": "), this->what() + prefix_size_);
  }

 private:
  size_t prefix_size_;
};

/// Throws an OpFailure that reads "cause; remedy" when given those parts.
template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  throw OpError<Error>("", join(parts...));
}

template <class Error = std::invalid_argument, class... Parts>
void check(bool condition, const Parts&... parts) {
  if (!condition) refuse<Error>(parts...);
}

/// Returns work(), and names `op` in any OpFailure that it throws.
template <class Work>
[[gnu::always_inline]] inline decltype(auto) in_op(const char* op, const Work& work) {
  try {
    return work();
  } catch (const OpFailure& failure) {
    failure.rethrow_in(op);
    throw;  // Not reached, but GCC cannot tell through a virtual call.
  }
}

/// What an exception says. `error` is not null.
inline std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace detail
}  // namespace dynet
