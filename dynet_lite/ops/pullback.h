#pragma once

// The derivative rules. Each stands beside the function that adds its op, and is written in ops
// that have rules themselves, which gives every order.

#include <vector>

#include "dynet_lite/graph/loop_scope.h"
#include "dynet_lite/nodes/gamma.h"
#include "dynet_lite/nodes/joins.h"
#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/products.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/reductions.h"
#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/nodes/simplex.h"
#include "dynet_lite/nodes/softmax.h"
#include "dynet_lite/nodes/transfer.h"
#include "dynet_lite/nodes/windows.h"

namespace dynet::detail {

/// One sweep down a graph, which adds the nodes of vector-Jacobian products. A rule sees it at the
/// node `y`, whose cotangent `dy` has the same shape, and gives the arguments theirs.
class Pullback {
 public:
  /// Prepares for derivatives along those nodes. It takes the nodes before `first` for leaves.
  explicit Pullback(Span<Expression> sources, NodeId first = 0);
  /// The sum over the outputs of cotangent times Jacobian, for each source.
  std::vector<Expression> run(Span<Expression> outputs, Span<Expression> cotangents);

  Expression x(size_t i) const { return {y.pg, argument(i)}; }
  std::vector<Expression> arguments() const;
  /// A rule is called only if it holds for some argument.
  bool wants(size_t i) const { return states_[argument(i)].depends; }
  /// A gradient of the argument's size, or else one to which the argument broadcasts.
  void give(size_t i, const Expression& gradient) { add_term(argument(i), gradient); }
  /// Gives left * transpose(right), summed over the minibatch. All such terms make one product.
  void give_outer_product(size_t i, const Expression& left, const Expression& right);
  /// Gives a gradient to the table that `y` reads by itself.
  void give_to_table(const Expression& gradient);
  /// transpose(x), as one node for the whole sweep.
  Expression transposed(const Expression& x);

  Expression y, dy;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct State {
    /// Whether a source lies under the node, and whether an output lies over it.
    bool depends = false, matters = false;
    /// In `terms_`.
    uint32_t first_term = kNone;
    NodeId transposed = kNone;
  };
  /// A part of a node's cotangent, in a list. Unless `right` is kNone, it is an outer product.
  struct Term {
    NodeId left, right;
    uint32_t next;
  };

  NodeId argument(size_t i) const { return tape_.arguments(y.i)[i]; }
  /// The source that is the table which an op reads by itself, or kNone.
  NodeId table_of(const Op& op) const;
  void add_term(NodeId node, const Expression& gradient);
  /// Sums a node's terms into one.
  Expression cotangent_of(NodeId node);

  ComputationGraph& graph_;
  const Tape& tape_;
  const NodeId first_;
  std::vector<NodeId> sources_;
  std::vector<State> states_;
  std::vector<Term> terms_;
};

void pull_back(const AffineOp& op, Pullback& at);
void pull_back(const BatchedProductOp& op, Pullback& at);
void pull_back(const CircularOp& op, Pullback& at);
void pull_back(const ConstrainedSoftmaxOp& op, Pullback& at);
void pull_back(const ConvolutionOp& op, Pullback& at);
void pull_back(const CumulativeSumOp& op, Pullback& at);
void pull_back(const ElementwiseOp& op, Pullback& at);
void pull_back(const GammaOp& op, Pullback& at);
void pull_back(const JoinOp& op, Pullback& at);
void pull_back(const LookupOp& op, Pullback& at);
void pull_back(const LuOp& op, Pullback& at);
void pull_back(const MaxPoolOp& op, Pullback& at);
void pull_back(const OffsetOp& op, Pullback& at);
void pull_back(const PerturbedProductOp& op, Pullback& at);
void pull_back(const RepeatBatchOp& op, Pullback& at);
void pull_back(const ReshapeOp& op, Pullback& at);
void pull_back(const ScanOp& op, Pullback& at);
void pull_back(const SelectOp& op, Pullback& at);
void pull_back(const SoftmaxOp& op, Pullback& at);
void pull_back(const SparsemaxOp& op, Pullback& at);
void pull_back(const TableRowsOp& op, Pullback& at);
void pull_back(const TransferOp& op, Pullback& at);
void pull_back(const UnselectOp& op, Pullback& at);

/// The ops that have a rule. A subclass comes before its base.
template <class... Ops>
struct OpList {};
using OpsWithRules =
    OpList<ElementwiseOp, AffineOp, ReshapeOp, JoinOp, UnselectOp, SelectOp, SoftmaxOp,
           BatchedProductOp, PerturbedProductOp, OffsetOp, LookupOp, ConvolutionOp, MaxPoolOp,
           RepeatBatchOp, CumulativeSumOp, TransferOp, LuOp, CircularOp, SparsemaxOp,
           ConstrainedSoftmaxOp, GammaOp, ScanOp, TableRowsOp>;

}  // namespace dynet::detail
