#pragma once

#include "dynet_lite/devices/executable.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Each appends an opaque op's pass as one step, on the arrays of a call that is being recorded.
void record_forward(Call& call, const Op& op, const char* function, Executable& executable);
void record_backward(Call& call, const Op& op, Executable& executable);

}  // namespace dynet::detail
