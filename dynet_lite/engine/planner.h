#pragma once

#include <array>
#include <vector>

#include "dynet_lite/engine/piece_plans.h"
#include "dynet_lite/engine/plan.h"

namespace dynet::detail {

enum class Schedule { kAsAdded, kFused, kFusedAndBatched };

/// Fuses elementwise chains and batches like nodes, in time linear in the size of the graph.
class Planner {
 public:
  static constexpr size_t kKeptPlans = 4;

  /// A plan for nodes `begin` to `end`, good until the next call. Unless `scheduled`, it takes them
  /// one at a time as they were added. The last few plans are kept.
  const Plan& plan(Tape& tape, NodeId begin, NodeId end, bool scheduled);
  /// A plan for the caller to keep.
  Plan plan_once(Tape& tape, NodeId begin, NodeId end, Schedule how) {
    Plan made;
    make(tape, begin, end, how, made);
    return made;
  }
  /// To be called when ops are removed from the table.
  void forget_plans();

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct CachedPlan {
    std::vector<const Op*> ops;
    std::vector<NodeId> arguments;
    Plan plan;
  };
  /// A node of the range, while it is planned.
  struct Item {
    /// Null if the node has no task: it is a leaf, is computed on demand, or was absorbed.
    const Op* op;
    uint32_t first_operand;
    /// The longest path to a node that nothing reads.
    uint32_t height;
    /// Operands that are not scheduled yet; kNone once the node itself is.
    uint32_t waiting;
    /// Lists: in `edges_`, of the nodes that read this one; in `items_`, of the ready nodes with
    /// this op and of the nodes with this height.
    uint32_t first_reader, next_ready, next_of_height;
  };
  struct Edge {
    uint32_t reader, next;
  };
  struct ReadyList {
    uint32_t first = kNone, last = kNone;
  };

  void make(Tape& tape, NodeId begin, NodeId end, Schedule how, Plan& plan);
  void fuse(Tape& tape, NodeId node, Plan& plan);
  void link_readers(const Plan& plan);
  void schedule(size_t op_count, Plan& plan);
  bool is_epilogue(const Batch& product, const Batch& next);
  void make_ready(uint32_t item);
  void run_ready(const Op& op, Plan& plan);
  /// The item of a node that has a task in this plan, or null.
  Item* task_of(NodeId node) {
    return node >= begin_ && items_[node - begin_].op != nullptr ? &items_[node - begin_] : nullptr;
  }

  /// By Plan::id, modulo its size.
  std::array<CachedPlan, kKeptPlans> cache_;
  uint64_t last_id_ = 0;
  PiecePlans pieces_;
  Plan partial_;

  NodeId begin_ = 0;
  std::vector<Item> items_;
  std::vector<Edge> edges_;
  std::vector<uint32_t> first_of_height_;
  /// By Op::id. All are empty between plans.
  std::vector<ReadyList> ready_;
};

}  // namespace dynet::detail
