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
  void forward(Call& call) const final;
  void backward(Call& call) const final;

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
  size_t offset_in(size_t i, size_t n) const;
};

/// Projects each column onto the probability simplex (Martins and Astudillo, 2016).
class SparsemaxOp final : public HostOp {
 public:
  Dim dim_forward(Span<Dim> xs) override { return xs[0]; }

 private:
  void compute(const Example& example, float* y) const override;
  void add_gradient(const Example& example, size_t i, float* dx) const override;
};

/// The distribution nearest to the softmax of each column of argument 0 that stays below the bounds
/// in argument 1 (Martins and Kreutzer, 2017).
class ConstrainedSoftmaxOp final : public HostOp {
 public:
  Dim dim_forward(Span<Dim> xs) override;

 private:
  void compute(const Example& example, float* y) const override;
  void add_gradient(const Example& example, size_t i, float* dx) const override;
};

/// The inverse of a square matrix, or the logarithm of its determinant.
class LuOp final : public HostOp {
 public:
  enum class Result { kInverse, kLogDeterminant };

  explicit LuOp(Result result) : result_(result) {}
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
  Dim dim_forward(Span<Dim> xs) override;

 private:
  void compute(const Example& example, float* y) const override;
  void add_gradient(const Example& example, size_t i, float* dx) const override;

  Product product_;
};

}  // namespace dynet::detail
