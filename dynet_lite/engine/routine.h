#pragma once

#include <array>
#include <memory>
#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/engine/body.h"

namespace dynet::detail {

/// How a body repeats. Its arguments are the number of the step, the states, and then values that
/// stay the same. Its results are the next states, and then outputs, which are stacked.
struct Recurrence {
  /// 0 for a body that runs once, and has neither a number nor states.
  uint32_t steps = 0;
  uint32_t states = 0;
  bool is_reversed = false;
  /// Whether the loop may end once its last state is all 0.
  bool stops = false;
  /// Whether it runs another loop's body again, for a derivative.
  bool is_rerun = false;
};

/// A part of a graph that is compiled apart: a loop, or the step of a simulation. It is immutable,
/// and serves each graph that has such a part.
class Routine : public std::enable_shared_from_this<Routine> {
 public:
  /// `for_members` says whether the region has the members' weights among its arguments.
  Routine(const Tape& source, const Region& region, const Recurrence& how, bool for_members);

  /// Where result i begins in the routine's value, which has all results one after the other.
  size_t offset_of(size_t result) const { return offsets_[result]; }
  size_t size() const { return offsets_.back(); }
  /// The body's argument that is argument 0 of the routine.
  NodeId first_argument() const { return recurrence.steps > 0 ? 1 : 0; }

  const Recurrence recurrence;
  const Body body;
  /// Whether it runs a user's node.
  const bool has_state;
  /// By node of the body, whether the gradient of some result can reach it.
  const std::vector<bool> is_reached;
  /// Tells it from an earlier one at the same address.
  const uint64_t id;
  /// What one member computes, if that is small and all in primitives; else null.
  std::shared_ptr<const Trace> member_trace;

 private:
  void trace_one_member(const Tape& source, const Region& region);

  std::vector<size_t> offsets_{0};
};

/// Makes routines, and keeps the latest few, since a program builds the same ones again and again.
class Routines {
 public:
  /// The routine that computes the results from the nodes for which `is_inside` holds. `arguments`
  /// starts as those that the recurrence gives the body, and the other nodes that it reads are
  /// added. Without a recurrence it is null, unless it has a member's trace.
  std::shared_ptr<const Routine> find(const Tape& tape, const Recurrence& recurrence,
                                      Span<NodeId> results, FunctionRef<bool(NodeId)> is_inside,
                                      std::vector<NodeId>& arguments);

 private:
  static constexpr uint32_t kUnseen = UINT32_MAX;

  struct Entry {
    std::vector<uint64_t> key;
    std::shared_ptr<const Routine> routine;
  };

  void find_region(const Tape& tape, FunctionRef<bool(NodeId)> is_inside);
  /// Adds the members' weights to the region's arguments, if a member is small.
  bool add_member_weights(const Tape& tape);
  /// Lists all that a routine depends on.
  void make_key(const Tape& tape, const Recurrence& recurrence);

  std::array<Entry, 8> entries_;
  size_t made_ = 0;
  // Kept for their memory.
  Region region_;
  /// By node, in the region's arguments and then its nodes. All are kUnseen between calls.
  std::vector<uint32_t> positions_;
  std::vector<NodeId> pending_;
  std::vector<uint64_t> key_;
};

}  // namespace dynet::detail
