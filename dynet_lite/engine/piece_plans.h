#pragma once

#include <array>
#include <vector>

#include "dynet_lite/engine/plan.h"

namespace dynet::detail {

/// The plans of the last few pieces of graphs. A program that reads a value at each step has its
/// graph computed in pieces, and most are an earlier piece over again on other nodes.
class PiecePlans {
 public:
  /// Makes `plan` that of nodes `begin` to `end`, if a piece of the same structure has been kept.
  bool recall(const Tape& tape, NodeId begin, NodeId end, Plan& plan);
  /// Keeps the plan of the piece for which `recall` has just failed.
  void keep(const Plan& plan);
  void forget();

 private:
  /// A piece's nodes are named by their positions in `nodes_`.
  struct Structure {
    bool operator==(const Structure&) const = default;

    std::vector<const Op*> ops;
    /// Twice the position, plus 1 for an earlier node that holds a parameter's memory.
    std::vector<uint32_t> arguments;
  };
  struct Piece {
    Structure structure;
    Plan plan;
  };

  /// Adds the node to `nodes_` if it is not there.
  uint32_t position_of(NodeId node);

  std::array<Piece, 8> pieces_;
  size_t kept_ = 0;

  Structure sought_;
  /// Those of the piece that was last sought, and then the earlier ones that it reads.
  std::vector<NodeId> nodes_;
  /// By node. An entry counts only if `nodes_` has the node there.
  std::vector<uint32_t> positions_;
};

}  // namespace dynet::detail
