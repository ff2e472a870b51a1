#pragma once

// What scan shares with its derivative rule.

#include "dynet_lite/graph/loop_scope.h"
#include "dynet_lite/ops/scan.h"

namespace dynet::detail {

/// A scan that repeats as `how` says. Its states and its stopping follow from the body.
ScanResult add_scan(const Recurrence& how, const State& initial,
                    FunctionRef<State(const State&, ScanStep&)> body);

/// The parts of a vector that is laid out as a routine's value.
ScanResult unpack(const Expression& packed, const Routine& routine);

}  // namespace dynet::detail
