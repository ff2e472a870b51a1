#pragma once

// What scan shares with its derivative rule.

#include "dynet_lite/graph/loop_scope.h"
#include "dynet_lite/ops/scan.h"

namespace dynet::detail {

/// A scan whose steps may run from the last to the first.
ScanResult add_scan(unsigned steps, bool is_reversed, const State& initial,
                    FunctionRef<State(const State&, ScanStep&)> body);

/// The parts of a vector that is laid out as a routine's value.
ScanResult unpack(const Expression& packed, const Routine& routine);

}  // namespace dynet::detail
