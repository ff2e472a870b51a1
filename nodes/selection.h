#pragma once

// Ops that move elements by indices, which are their last argument.

#include "dynet_lite/nodes/op.h"

namespace dynet {
struct LookupParameterStorage;
}

namespace dynet::detail {

/// Picks along an axis of argument 0.
class SelectOp final : public Op {
 public:
  enum class Indices {
    kList,        ///< {k} for each example, or for all: the axis gets extent k.
    kOne,         ///< {1} for each example, or for all, and the axis is dropped.
    kPerElement,  ///< In the shape of the result: each element has its own index.
  };

  SelectOp(unsigned axis, Indices indices) : axis_(axis), indices_(indices) {
    argument_types[1] = DType::kIndex;
  }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;

 private:
  /// Calls visit(selection, offset in the source, offset in the result).
  template <class Visit>
  void for_each_selection(Call& call, const Visit& visit) const;

  unsigned axis_;
  Indices indices_;
};

/// Counts how often each position along an axis of argument 0, which only lends its extent, is
/// among the indices along that axis.
class OneHotOp final : public Op {
 public:
  explicit OneHotOp(unsigned axis) : axis_(axis) {
    stops_gradient = true;
    argument_types[0] = DType::kAny;
    argument_types[1] = DType::kIndex;
  }
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;

 private:
  unsigned axis_;
};

/// Rows of a table: one for each example, or a list of them along a new last axis. The gradient
/// goes straight to the rows.
class LookupOp final : public Op {
 public:
  /// The id tells the table from an earlier one at the same address.
  LookupOp(LookupParameterStorage* table, uint64_t id, bool trainable);
  Dim dim_forward(Span<Dim> xs) override;
  void forward(Call& call) const override;
  void backward(Call& call) const override;
  std::string as_string(const char* function, Span<std::string> arguments) const override;

 private:
  Selection selection(Call& call) const;

  LookupParameterStorage* table_;
};

}  // namespace dynet::detail
