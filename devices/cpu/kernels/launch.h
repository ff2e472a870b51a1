#pragma once

// Code that chooses kernels calls them through one of these. So it is written once, and an
// executable gives the same bits as a direct call.

#include "dynet_lite/devices/cpu/kernels/simd.h"
#include "dynet_lite/devices/executable.h"

namespace dynet::cpu::DYNET_ISA {

struct RunNow {
  template <class Kernel, class... Arguments>
  DYNET_FORMULA void operator()(Kernel kernel, const Arguments&... arguments) const {
    kernel(arguments...);
  }
  static const detail::Layout& keep(const detail::Layout& layout) { return layout; }
};

struct RunLater {
  template <class Kernel, class... Arguments>
  void operator()(Kernel kernel, const Arguments&... arguments) const {
    executable.add([=] { kernel(arguments...); });
  }
  /// A copy that lasts until the kernel runs.
  const detail::Layout& keep(const detail::Layout& layout) const {
    return *executable.keep(layout);
  }

  detail::Executable& executable;
};

}  // namespace dynet::cpu::DYNET_ISA
