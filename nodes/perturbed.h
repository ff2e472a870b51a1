#pragma once

// The ops through which a population enters a graph. Each takes, as argument 0, what an ordinary op
// makes of the stored weights, and adds each member's offset to it. Every other op just sees more
// copies.

#include "dynet_lite/nodes/leaves.h"
#include "dynet_lite/nodes/products.h"
#include "dynet_lite/params/perturbation.h"

namespace dynet::detail {

class OffsetOp : public Op {
 public:
  Dim dim_forward(Span<Dim> xs) final { return xs[0]; }

  const PerturbedPart part;

 protected:
  OffsetOp(uint64_t first, unsigned rank) : part{first, rank} {
    makes_members = true;
    unexpanded_arguments = 0b11;
  }

  /// out = argument 0 + signed sigma * offsets, where each node has an offset for each member if
  /// `per_member`, else for each group.
  void add_offsets(Call& call, const float* offsets, bool per_member) const;
};

/// Each member's own copy of a parameter, for the ops that have no better way.
class MemberWeightsOp final : public OffsetOp {
 public:
  static constexpr Kind kKind = Kind::kOnDemand;

  /// At low rank the weights are a matrix of that many rows.
  MemberWeightsOp(uint64_t first, unsigned rank, unsigned rows)
      : OffsetOp(first, rank), rows_(rows) {
    kind = kKind;
  }
  void forward(Call& call) const override;

 private:
  unsigned rows_;
};

/// (W + sigma E) x + (b + sigma e) = (W x + b) + sigma (E x + e), where argument 1 is x. E is made
/// a few columns at a time and used at once; at low rank it is never made.
class PerturbedProductOp final : public OffsetOp {
 public:
  static constexpr uint64_t kNoBias = UINT64_MAX;

  PerturbedProductOp(uint64_t first, unsigned rank, uint64_t bias_first)
      : OffsetOp(first, rank), bias_first_(bias_first) {}
  void forward(Call& call) const override;
  double flops() const override {
    return 2.0 * size() * (part.rank == 0 ? x_dim(1).rows() : part.rank);
  }

 private:
  uint64_t bias_first_;
};

/// The product of stored weights and a column that is the same for both members of a mirrored pair,
/// which is computed once for each pair.
struct PairedAffineOp final : AffineOp {
  using AffineOp::AffineOp;
  void forward(Call& call) const override;
};

/// The rows of a table that argument 1 names, which may differ from member to member.
class PerturbedRowsOp final : public OffsetOp {
 public:
  PerturbedRowsOp(uint64_t first, unsigned rank, unsigned table_rows)
      : OffsetOp(first, rank), table_rows_(table_rows) {
    argument_types[1] = DType::kIndex;
  }
  void forward(Call& call) const override;

 private:
  size_t table_rows_;
};

/// The Draw that is argument 0, with a key of its own for each member.
struct MemberDrawsOp final : Op {
  MemberDrawsOp() {
    makes_members = true;
    unexpanded_arguments = 0b1;
    type = argument_types[0] = DType::kDraw;
  }
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }
  void forward(Call& call) const override;
};

/// The source is the user's floats or indices: a value for each `members_per_value` members from
/// `first_member` on.
class MemberInputOp final : public LeafOp {
 public:
  /// `where` is a device for floats, or a limit for indices.
  template <class Where>
  MemberInputOp(const Dim& dim, size_t first_member, unsigned members_per_value, Where where)
      : LeafOp(dim, where), first_member_(first_member), members_per_value_(members_per_value) {
    makes_members = true;
  }
  const float* load(const Load& load) const override;
  bool is_by_pair() const { return members_per_value_ == 2; }

 private:
  size_t first_member_;
  unsigned members_per_value_;
};

}  // namespace dynet::detail
