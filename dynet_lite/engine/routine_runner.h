#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/devices/loop.h"
#include "dynet_lite/engine/backprop.h"
#include "dynet_lite/engine/routine.h"

namespace dynet::detail {

/// Runs a routine for one evaluator, the `outer` one: for its members, and on whatever stands in
/// for its devices. Each argument is the value of a node of that evaluator.
class RoutineRunner {
 public:
  using Argument = MemberKernel::Input;

  RoutineRunner(const Routine& routine, const Body& body);

  /// Null unless the device has compiled the member's trace.
  MemberKernel* member_kernel(Device& device);
  /// Runs that kernel on the values of these nodes. Those of weights need not be read again if it
  /// `resumes` its last run.
  void run_members(Evaluator& outer, Device& device, Span<NodeId> nodes, float* out, bool resumes);

  /// The values of a loop's arguments as they are, where Call::x would repeat them for each member.
  /// The list is good until the next is made.
  Span<Argument> arguments_of(Evaluator& outer, Span<NodeId> nodes);
  /// Runs the body, one op after another.
  void forward(Evaluator& outer, Span<Argument> given, float* out);
  /// Adds to each gradient of an argument that is not null. It runs the loop again and keeps each
  /// step's states, and from those computes the body's values once more on its way back.
  void backward(Evaluator& outer, Span<Argument> given, const float* dy, Span<float*> dx);

  void for_each_arena(FunctionRef<void(Arena&)> visit);

  /// For a caller's list, so that a steady step allocates none.
  std::vector<float*> gradients;

 private:
  /// Makes `arguments_` the values of these nodes, or null unless is_read(i, op of node i).
  template <class IsRead>
  void list_arguments(Evaluator& outer, Span<NodeId> nodes, const IsRead& is_read);
  /// Calls pass() with the body's evaluator ready for it.
  void run_pass(Evaluator& outer, Span<Argument> given, FunctionRef<void()> pass);
  /// Gives the states their first values.
  void start(Span<Argument> given);
  void repeat(Loop::Order order, FunctionRef<void()> step);
  void compute();
  /// Makes the next states the present ones.
  void carry();
  /// Copies a value to each member's place, where those are `stride` apart.
  void put(const Argument& from, size_t size, float* to, size_t stride);
  /// The present step in a stack of values of that shape.
  Selection step_of(const Dim& dim, size_t members);

  Device& executor() const { return values_.executor(device_); }
  float* floats(size_t count) { return memory_.floats(count); }
  const Op& state(size_t i) const { return body_.tape.op(1 + i); }
  const Op& result(size_t i) const { return body_.tape.op(body_.results[i]); }
  Argument value_of(size_t i) { return {values_.value(body_.results[i]), result(i).shape->varies}; }
  size_t members() const { return values_.members().count; }

  const Recurrence recurrence_;
  const Routine& routine_;
  const Body& body_;
  Device& device_;
  Settings settings_{.compiled = true};
  Evaluator values_{body_.tape, settings_};
  Backprop gradients_{values_};
  /// For a pass on the CPU that is not part of a recording.
  Executable executable_;
  Arena memory_;
  uint32_t counter_ = 0;
  /// The counter, in the memory of the device.
  uint32_t* device_counter_ = nullptr;
  std::vector<Argument> arguments_;
  std::vector<float*> states_, stacks_;
  std::vector<Backprop::Terminal> seeds_, sinks_;

  bool has_compiled_ = false;
  std::unique_ptr<MemberKernel> kernel_;
};

}  // namespace dynet::detail
