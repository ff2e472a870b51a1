#pragma once

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// c = a * b, added to what `c` holds if it says so.
inline Product product_into(Output c, size_t m, size_t n, size_t k, Factor a, Factor b) {
  return {m, n, k, a, b, c.v, c.accumulate ? c.v : nullptr, m};
}

inline bool is_matrix(const Dim& dim) { return dim.nd <= 2 || dim.truncate().nd <= 2; }

/// The shape of a * b. Throws if there is none.
inline Dim product_dim(const Dim& a, const Dim& b) {
  if (!is_matrix(a) || !is_matrix(b) || a.cols() != b.rows()) {
    const bool reshapes = is_matrix(a) && a.cols() == b.batch_size();
    refuse("W ", a, " cannot multiply x ", b, "; ",
           reshapes ? join("reshape x to ", Dim({a.cols()}))
                    : "both must be matrices or vectors, with as many columns in W as rows in x");
  }
  const unsigned batch = a.bd == b.bd ? a.bd : common_batch({a, b});
  return b.nd <= 1 ? Dim({a.rows()}, batch) : Dim({a.rows(), b.cols()}, batch);
}

/// W * x, plus a third argument if there is one, where one W serves every example and every copy.
/// A whole batch is then one product.
class AffineOp : public Op {
 public:
  static constexpr Kind kKind = Kind::kAffine;

  /// `bias` is not 0 if the third argument is one column that all share; else that has the shape of
  /// the result.
  AffineOp(NodeIdentity /*weight*/, NodeIdentity bias) {
    kind = kKind;
    shared_arguments = bias != 0 ? 0b101 : 0b001;
  }

  Dim dim_forward(Span<Dim> xs) override {
    const Dim result = product_dim(xs[0], xs[1]);
    rows_ = xs[0].rows();
    depth_ = xs[0].cols();
    gradient_columns = xs[1].size() / depth_;
    const Dim addend = shares(2) ? Dim({rows_}) : result;
    const bool fits = xs.size() == 2 || (same_axes(xs[2], addend) && xs[2].bd == addend.bd);
    check(fits && xs[0].bd == 1,
          "the minibatches of its arguments no longer fit together; build the graph again");
    return result;
  }

  void forward(Call& call) const override { call.device.multiply(product(call)); }

  void backward(Call& call) const override {
    const size_t columns = gradient_columns * call.copies;
    const Factor dy{call.dy(), rows_};
    if (call.wants(0)) {
      const Factor x_transposed{call.x(1), depth_, true};
      call.device.multiply(product_into(call.dx(0), rows_, depth_, columns, dy, x_transposed));
    }
    if (call.wants(1)) {
      const Factor w_transposed{call.x(0), rows_, true};
      call.device.multiply(product_into(call.dx(1), depth_, columns, rows_, w_transposed, dy));
    }
    if (arity() == 3 && call.wants(2)) {
      call.device.move({dy.v, rows_, call.dx(2), shares(2) ? 0 : rows_, rows_, columns});
    }
  }

  double flops() const override { return 2.0 * rows_ * depth_ * gradient_columns; }

  /// What forward computes.
  Product product(Call& call) const {
    const Factor w{call.x(0), rows_};
    const Factor x{call.x(1), depth_};
    const float* addend = arity() == 3 ? call.x(2) : nullptr;
    return {rows_,  gradient_columns * call.copies, depth_, w, x, call.out,
            addend, shares(2) ? 0 : rows_};
  }

 private:
  uint32_t rows_ = 0, depth_ = 0;
};

/// A * B, where A differs from example to example or from member to member.
class BatchedProductOp final : public Op {
 public:
  Dim dim_forward(Span<Dim> xs) override { return product_dim(xs[0], xs[1]); }

  void forward(Call& call) const override {
    const size_t m = x_dim(0).rows();
    const size_t k = x_dim(0).cols();
    const Product product =
        product_into({call.out}, m, x_dim(1).cols(), k, {call.x(0), m}, {call.x(1), k});
    multiply_all(call, product, x_dim(0).bd, x_dim(1).bd, dim().bd);
  }

  void backward(Call& call) const override {
    const size_t m = x_dim(0).rows();
    const size_t k = x_dim(0).cols();
    const size_t n = x_dim(1).cols();
    const Factor dy{call.dy(), m};
    if (call.wants(0)) {
      const Product product = product_into(call.dx(0), m, k, n, dy, {call.x(1), k, true});
      multiply_all(call, product, dim().bd, x_dim(1).bd, x_dim(0).bd);
    }
    if (call.wants(1)) {
      const Product product = product_into(call.dx(1), k, n, m, {call.x(0), m, true}, dy);
      multiply_all(call, product, x_dim(0).bd, dim().bd, x_dim(1).bd);
    }
  }

  double flops() const override { return 2.0 * size() * x_dim(0).cols(); }

 private:
  /// Runs `product`, whose factors and result are for one example, on every example and copy.
  /// A batch of 1 is repeated if it is a factor's, and summed into if it is the result's.
  void multiply_all(Call& call, Product product, unsigned a_batch, unsigned b_batch,
                    unsigned c_batch) const {
    const unsigned batch = dim().bd;
    const size_t a_size = product.m * product.k;
    const size_t b_size = product.k * product.n;
    product.a.batch_stride = a_batch == batch ? a_size : 0;
    product.b.batch_stride = b_batch == batch ? b_size : 0;
    if (a_batch == batch && b_batch == batch && c_batch == batch) {
      product.batch = batch * call.copies;
      return call.device.multiply(product);
    }
    product.batch = c_batch;
    for (size_t copy = 0; copy < call.copies; ++copy) {
      for (size_t example = 0; example < batch / c_batch; ++example) {
        Product part = product;
        part.a.v += copy * a_batch * a_size + example * part.a.batch_stride;
        part.b.v += copy * b_batch * b_size + example * part.b.batch_stride;
        part.c += copy * c_batch * product.m * product.n;
        if (part.addend != nullptr || example > 0) part.addend = part.c;
        call.device.multiply(part);
      }
    }
  }
};

}  // namespace dynet::detail
