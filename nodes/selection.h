#pragma once

// Ops that move elements by indices, which are their last argument.

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// Picks along an axis of argument 0.
class SelectOp : public Op {
 public:
  enum class Indices {
    kList,        ///< {k} for each example, or for all: the axis gets extent k.
    kOne,         ///< {1} for each example, or for all, and the axis is dropped.
    kPerElement,  ///< In the shape of the result: each element has its own index.
  };

  SelectOp(unsigned axis, Indices indices) : axis_(axis), indices_(indices) {
    argument_types[1] = DType::kIndex;
  }

  unsigned axis() const { return axis_; }
  Indices indices() const { return indices_; }

  Dim dim_forward(Span<Dim> xs) override {
    if (axis_ != kBatchAxis) check_axis(xs[0], axis_);
    check_indices(1, AroundAxis(xs[0], axis_).extent);
    if (indices_ == Indices::kPerElement) {
      const Dim others = with_extent(xs[0], axis_, 1);
      check(same_axes(others, with_extent(xs[1], axis_, 1)) && xs[0].bd == xs[1].bd, "the indices ",
            xs[1], " do not match ", xs[0], "; give one for each element of ", others);
      return xs[1];
    }
    check(indices_ == Indices::kList || xs[1].batch_size() == 1, "the indices ", xs[1],
          " are lists; give one, or one for each example");
    check(axis_ != kBatchAxis || xs[1].bd == 1, "the indices ", xs[1],
          " have a minibatch; reshape them to one list");
    Dim result = indices_ == Indices::kOne ? without_axis(xs[0], axis_)
                                           : with_extent(xs[0], axis_, xs[1].batch_size());
    if (axis_ == kBatchAxis) return result;
    check(xs[0].bd == xs[1].bd || xs[0].bd == 1 || xs[1].bd == 1, "there are ", xs[1].bd,
          " indices for ", xs[0], "; give one, or one for each example");
    result.bd = common_batch(xs);
    return result;
  }

  void forward(Call& call) const override { select(call, call.x(0), call.out); }

  void backward(Call& call) const override {
    add_selected(call, call.dy(), call.dx_to_add_to(0, call.copies * x_size(0)));
  }

 protected:
  void select(Call& call, const float* from, float* to) const {
    for_each_selection(call, [&](const Selection& selection, size_t source, size_t picked) {
      call.device.select(selection, from + source, to + picked);
    });
  }

  void add_selected(Call& call, const float* from, float* to) const {
    for_each_selection(call, [&](const Selection& selection, size_t source, size_t picked) {
      call.device.add_selected(selection, from + picked, to + source);
    });
  }

 private:
  /// Calls visit(selection, offset in the source, offset in the result).
  template <class Visit>
  void for_each_selection(Call& call, const Visit& visit) const {
    const AroundAxis x(x_dim(0), axis_);
    const Dim& indices = x_dim(1);
    const bool per_element = indices_ == Indices::kPerElement;
    const size_t picks = per_element ? indices[axis_] : indices.batch_size();
    Selection selection{x.inner, x.extent, picks, x.outer, call.indices(1), x.outer, per_element};
    if (indices.bd <= x_dim(0).bd) {
      selection.outer *= call.copies;
      selection.group /= indices.bd;
      return visit(selection, 0, 0);
    }
    // One example serves every list of indices.
    for (size_t example = 0; example < call.copies * indices.bd; ++example) {
      visit(selection, example / indices.bd * x_size(0), example * x.inner * picks * x.outer);
      selection.indices += picks;
    }
  }

  unsigned axis_;
  Indices indices_;
};

/// The transpose of a SelectOp: it adds argument 2 to zeros in the shape of argument 0, at the
/// places from which that op would pick it.
struct UnselectOp final : SelectOp {
  UnselectOp(unsigned axis, Indices indices) : SelectOp(axis, indices) {
    argument_types[0] = DType::kShape;
  }

  Dim dim_forward(Span<Dim> xs) override {
    check_unchanged(xs[2], SelectOp::dim_forward(xs));
    return xs[0];
  }

  void forward(Call& call) const override {
    call.device.fill(call.out, call.copies * size(), 0.F);
    add_selected(call, call.x(2), call.out);
  }

  void backward(Call& call) const override {
    call.write_dx(2, call.copies * x_size(2), [&](float* dx) { select(call, call.dy(), dx); });
  }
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

  unsigned axis() const { return axis_; }

  Dim dim_forward(Span<Dim> xs) override {
    check_indices(1, xs[0][axis_]);
    return axis_ < xs[0].nd ? with_extent(xs[1], axis_, xs[0][axis_]) : xs[1];
  }

  void forward(Call& call) const override {
    const AroundAxis x(x_dim(1), axis_);
    const size_t extent = dim()[axis_], outer = x.outer * call.copies;
    const Selection selection{x.inner, extent, x.extent, outer, call.indices(1), 1, true};
    float* ones = call.scratch.floats(call.copies * x_size(1));
    call.device.fill(ones, call.copies * x_size(1), 1.F);
    call.device.fill(call.out, call.copies * size(), 0.F);
    call.device.add_selected(selection, ones, call.out);
  }

 private:
  unsigned axis_;
};

/// Rows of a table: one for each example, or a list of them along a new last axis.
inline Dim rows_dim(const Dim& row, const Dim& indices) {
  Dim result = with_extent(row, kBatchAxis, indices.bd);
  if (indices.batch_size() == 1) return result;
  check(result.nd + indices.nd <= DYNET_MAX_TENSOR_DIM, "rows of ", row, " at the indices ",
        indices, " make too many axes; reshape the indices to fewer");
  for (unsigned axis = 0; axis < indices.nd; ++axis) result.add_dim(indices[axis]);
  return result;
}

/// Rows of a table that is argument 0, for a loop, whose body reads no parameter by itself.
struct TableRowsOp final : Op {
  explicit TableRowsOp(NodeIdentity /*table*/) {
    shared_arguments = 0b1;
    argument_types[1] = DType::kIndex;
  }

  Dim dim_forward(Span<Dim> xs) override {
    return rows_dim(without_axis(xs[0], xs[0].nd - 1), xs[1]);
  }
  void forward(Call& call) const override {
    call.device.select(selection(call), call.x(0), call.out);
  }
  void backward(Call& call) const override {
    call.device.add_selected(selection(call), call.dy(), call.dx_to_add_to(0, x_size(0)));
  }

 private:
  Selection selection(Call& call) const {
    const size_t row = size() / x_size(1);
    return {row, x_size(0) / row, call.copies * x_size(1), 1, call.indices(1), 1};
  }
};

/// Rows of a table that it reads by itself. The gradient goes straight to the rows.
class LookupOp final : public Op {
 public:
  /// The id tells the table from an earlier one at the same address.
  LookupOp(LookupParameterStorage* table, uint64_t /*id*/, bool trainable) : table_(table) {
    parameter = table;
    device = table->device;
    trains = trainable;
    argument_types[0] = DType::kIndex;
  }

  Dim dim_forward(Span<Dim> xs) override { return rows_dim(table_->dim, xs[0]); }

  void forward(Call& call) const override {
    table_->mark_read(trains);
    call.device.select(selection(call), table_->all_values.v, call.out);
    if (table_->pending_decay == 1) return;
    scale(call.device, call.out, table_->pending_decay, call.out, call.copies * size());
  }

  void backward(Call& call) const override {
    const Selection rows = selection(call);
    const uint32_t* indices = call.host_indices(0);
    call.device.add_selected(rows, call.dy(), table_->all_grads.v);
    for (size_t i = 0; i < rows.picks; ++i) table_->non_zero_grads.insert(indices[i]);
  }

  std::string as_string(const char* function, Span<std::string> arguments) const override {
    return Op::as_string(function, {table_->name, arguments[0]});
  }

 private:
  Selection selection(Call& call) const {
    return {
        table_->dim.size(), table_->values.size(), call.copies * x_size(0), 1, call.indices(0), 1};
  }

  LookupParameterStorage* table_;
};

}  // namespace dynet::detail
