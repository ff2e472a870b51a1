#pragma once

// Ops whose algorithms the devices have no primitive for. They run on the host, in doubles.

#include <optional>

#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// A T to work in. For a small problem it is the thread's, so that a steady step allocates nothing.
/// For a large one it is new, so that the memory goes back.
template <class T>
class WorkingMemory {
 public:
  explicit WorkingMemory(size_t elements) {
    if (elements > kMostKept) own_.emplace();
  }
  T& get() {
    thread_local T kept;
    return own_ ? *own_ : kept;
  }

 private:
  static constexpr size_t kMostKept = size_t{1} << 17;

  std::optional<T> own_;
};

/// An op of one argument or two that is written for one example in host memory.
class HostOp : public Op {
 public:
  HostOp() { needs_host = true; }

  void forward(Call& call) const final {
    const size_t last = arity() - 1;
    const float* a = call.x(0);
    const float* b = call.x(last);
    call.device.fill(call.out, call.copies * size(), 0.F);
    for (size_t n = 0; n < call.copies * dim().bd; ++n) {
      compute({{a + offset_in(0, n), b + offset_in(last, n)}, nullptr, nullptr},
              call.out + n * dim().batch_size());
    }
  }

  void backward(Call& call) const final {
    const size_t last = arity() - 1;
    const float* a = call.x(0);
    const float* b = call.x(last);
    const float* y = call.y();
    const float* dy = call.dy();
    for (size_t i = 0; i < arity(); ++i) {
      if (!call.wants(i)) continue;
      float* dx = call.dx_to_add_to(i, call.copies * x_size(i));
      for (size_t n = 0; n < call.copies * dim().bd; ++n) {
        const size_t result = n * dim().batch_size();
        add_gradient({{a + offset_in(0, n), b + offset_in(last, n)}, y + result, dy + result}, i,
                     dx + offset_in(i, n));
      }
    }
  }

 protected:
  struct Example {
    const float* x[2];
    /// For backward.
    const float* y;
    const float* dy;
  };

  /// `y` starts as zeros.
  virtual void compute(const Example& example, float* y) const = 0;
  /// Adds to the gradient of argument `i`.
  virtual void add_gradient(const Example& example, size_t i, float* dx) const = 0;

 private:
  /// Where the part of argument `i` lies that serves the n-th example of a call.
  size_t offset_in(size_t i, size_t n) const {
    return (x_dim(i).bd == dim().bd ? n : n / dim().bd) * x_dim(i).batch_size();
  }
};

/// The inverse of a square matrix, or the logarithm of its determinant.
class LuOp final : public HostOp {
 public:
  enum class Result { kInverse, kLogDeterminant };

  explicit LuOp(Result result) : result_(result) {}
  Result result() const { return result_; }
  Dim dim_forward(Span<Dim> xs) override;

 private:
  void compute(const Example& example, float* y) const override;
  void add_gradient(const Example& example, size_t i, float* dx) const override;

  Result result_;
};

/// The circular convolution or correlation of two vectors, by FFT.
class CircularOp final : public HostOp {
 public:
  enum class Product { kConvolution, kCorrelation };

  explicit CircularOp(Product product) : product_(product) {}
  Product product() const { return product_; }
  Dim dim_forward(Span<Dim> xs) override;

 private:
  void compute(const Example& example, float* y) const override;
  void add_gradient(const Example& example, size_t i, float* dx) const override;

  Product product_;
};

}  // namespace dynet::detail
