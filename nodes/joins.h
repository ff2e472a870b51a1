#pragma once

// Ops of any number of arguments. An argument with a minibatch of 1 serves every example.

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// Runs of an argument and their places in the result.
struct Move {
  size_t part, part_stride, whole, whole_stride, length, count;
};

/// Lays the arguments side by side along an axis, or with no axis on top of each other.
class JoinOp : public Op {
 public:
  void forward(Call& call) const final {
    for (size_t i = 0, offset = 0; i < arity(); ++i) {
      const float* x = call.x(i);
      offset = for_each_move(i, offset, call.copies, [&](const Move& move) {
        const Output y{call.out + move.whole, axis == kNoAxis && i > 0};
        call.device.move(
            {x + move.part, move.part_stride, y, move.whole_stride, move.length, move.count});
      });
    }
  }

  void backward(Call& call) const final {
    const float* dy = call.dy();
    for (size_t i = 0, offset = 0; i < arity(); ++i) {
      const Output dx = call.wants(i) ? call.dx(i) : Output{};
      offset = for_each_move(i, offset, call.copies, [&](const Move& move) {
        if (dx.v == nullptr) return;
        const Output part{dx.v + move.part, dx.accumulate};
        call.device.move(
            {dy + move.whole, move.whole_stride, part, move.part_stride, move.length, move.count});
      });
    }
  }

  static constexpr unsigned kNoAxis = kBatchAxis + 1;
  const unsigned axis;

 protected:
  explicit JoinOp(unsigned along) : axis(along) {}

  /// The result is `runs` runs of `run` elements, and each argument has a range of every run.
  uint32_t runs = 1, run = 1;

 private:
  /// Calls `visit` with each set of runs that carries argument `i` into the result, where it lies
  /// `offset` into each run. Returns the next argument's offset.
  template <class Visit>
  size_t for_each_move(size_t i, size_t offset, size_t copies, const Visit& visit) const {
    const bool repeated = axis != kBatchAxis && x_dim(i).bd != dim().bd;
    const size_t own_runs = repeated ? runs / dim().bd : runs;
    const size_t length = own_runs == 1 ? x_size(i) : x_size(i) / own_runs;
    if (!repeated) {
      visit(Move{0, length, offset, run, length, runs * copies});
    } else {
      for (size_t r = 0; r < own_runs * copies; ++r) {
        const size_t whole = r / own_runs * size() + r % own_runs * run + offset;
        visit(Move{r * length, 0, whole, own_runs * run, length, dim().bd});
      }
    }
    return axis == kNoAxis ? 0 : offset + length;
  }
};

struct ConcatenateOp : JoinOp {
  explicit ConcatenateOp(unsigned along) : JoinOp(along) {}

  Dim dim_forward(Span<Dim> xs) override {
    const Dim others = with_extent(xs[0], axis, 1);
    size_t extent = 0;
    for (const Dim& x : xs) {
      check(same_axes(with_extent(x, axis, 1), others), xs[0], " and ", x,
            " differ along an axis that is not joined; give them the same extent there");
      extent += axis == kBatchAxis ? x.bd : x[axis];
    }
    check(extent <= kMaxTensorSize, "the result would have over ", kMaxTensorSize, " elements");
    Dim result = with_extent(xs[0], axis, static_cast<unsigned>(extent));
    if (axis != kBatchAxis) result.bd = common_batch(xs);
    const size_t size = checked_size(result);
    runs = AroundAxis(result, axis).outer;
    run = size / runs;
    return result;
  }
};

/// Joins arguments that each have extent 1 along the axis.
struct StackOp final : ConcatenateOp {
  using ConcatenateOp::ConcatenateOp;

  Dim dim_forward(Span<Dim> xs) override {
    for (const Dim& x : xs)
      check(x[axis] == 1, "a term now has the shape ", x, "; build the graph again");
    return ConcatenateOp::dim_forward(xs);
  }
};

struct AddAllOp final : JoinOp {
  AddAllOp() : JoinOp(kNoAxis) {}

  Dim dim_forward(Span<Dim> xs) override {
    for (const Dim& x : xs) {
      check(same_axes(x, xs[0]), xs[0], " and ", x, " differ; give every term the same shape");
    }
    runs = common_batch(xs);
    run = xs[0].batch_size();
    return with_extent(xs[0], kBatchAxis, runs);
  }
};

}  // namespace dynet::detail
