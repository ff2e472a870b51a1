#pragma once

#include <string>

#include "dynet_lite/devices/source/symbols.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/span.h"

namespace dynet::source {

using detail::join;

/// Lines of C, indented by their braces. An @ in them stands for the prefix of the file's names.
class Code {
 public:
  /// A statement that assigns a value, or adds it.
  struct Assignment {
    std::string target;
    Symbol value;
    bool adds = false;
  };
  /// Whether a compiler may fuse a multiplication with an addition, which changes the last bit.
  enum class Fusing { kAllowed, kPrevented };

  template <class... Parts>
  void line(const Parts&... parts) {
    text.append(2 * depth_, ' ').append(join(parts...)) += '\n';
  }
  /// Begins a block after that heading.
  template <class... Parts>
  void open(const Parts&... parts) {
    line(parts..., sizeof...(parts) > 0 ? " {" : "{");
    ++depth_;
  }
  void open_loop(const std::string& variable, size_t count) {
    open("for (int32_t ", variable, " = 0; ", variable, " < ", count, "; ++", variable, ')');
  }
  void close() { close_to(depth_ - 1); }
  /// Ends all but that many of the open blocks.
  void close_to(size_t depth);
  size_t depth() const { return depth_; }
  /// Computes all the values, each common part once, before it stores any. A block may have one
  /// such call.
  void assign(Span<Assignment> assignments, Fusing fusing = Fusing::kAllowed);

  std::string text;

 private:
  size_t depth_ = 0;
};

}  // namespace dynet::source
