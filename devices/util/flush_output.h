#pragma once

#include <cstdio>
#include <iostream>

namespace dynet::detail {

/// Writes out all that waits to be printed. A fork would print it twice, and an abrupt end never.
inline void flush_output() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(nullptr);
}

}  // namespace dynet::detail
