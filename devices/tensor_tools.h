#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "dynet_lite/devices/noise/user_engine.h"
#include "dynet_lite/devices/tensor.h"

namespace dynet {

/// Positions along an axis of a tensor, in host memory.
struct IndexTensor {
  IndexTensor() = default;
  /// A view of `indices`, which it does not own.
  IndexTensor(const Dim& dim, std::ptrdiff_t* indices, Device* owner, DeviceMempool pool)
      : d(dim), v(indices), device(owner), mem_pool(pool) {}

  Dim d;
  std::ptrdiff_t* v = nullptr;
  Device* device = nullptr;
  DeviceMempool mem_pool = DeviceMempool::NONE;
  /// Keeps the result of a TensorTools function alive.
  std::shared_ptr<void> memory;
};

/// A copy of all the positions.
std::vector<std::ptrdiff_t> as_vector(const IndexTensor& tensor);

/// Operations on tensors outside any graph.
struct TensorTools {
  /// Sets every element of x to `value`.
  static void constant(Tensor& x, float value);
  /// Sets every element of x to 0.
  static void zero(Tensor& x);
  /// Makes a square matrix the identity.
  static void identity(Tensor& x);
  /// Limits each element to that range.
  static void clip(Tensor& x, float left, float right);
  /// x = a * x + b.
  static void scale(Tensor& x, float a, float b);
  /// 1 where x is below p, else 0. NaN stays NaN.
  static void uniform_to_bernoulli(Tensor& x, float p);

  /// Sets each element to `scale` with probability p, and else to 0, by the thread's keyed noise.
  static void randomize_bernoulli(Tensor& x, real p, real scale = 1.F);
  /// Fills x with normal numbers from the thread's keyed noise.
  static void randomize_normal(Tensor& x, real mean = 0.F, real stddev = 1.F);
  /// Fills x with uniform numbers from `left` to below `right`, from the thread's keyed noise.
  static void randomize_uniform(Tensor& x, real left = 0.F, real right = 1.F);
  /// A matrix whose rows or columns, whichever are fewer, are orthonormal, times `scale`.
  static void randomize_orthonormal(Tensor& x, real scale = 1.F);

  /// The element at a position in memory.
  static float access_element(const Tensor& x, int index);
  /// The element at a coordinate on each axis, as in {row, column}.
  static float access_element(const Tensor& x, const Dim& index);
  /// Sets the element at a position in memory.
  static void set_element(const Tensor& x, int index, float value);
  /// Copies one element between tensors, by positions in memory.
  static void copy_element(const Tensor& from, int from_index, Tensor& to, int to_index);
  /// Overwrites all the elements, in column-major order. Give exactly as many as x has.
  static void set_elements(const Tensor& x, const std::vector<float>& values);
  /// Copies all the elements. The sizes must agree; the shapes and devices need not.
  static void copy_elements(Tensor& to, const Tensor& from);
  /// to += from.
  static void accumulate(Tensor& to, const Tensor& from);

  /// Reduces an axis of x into `result`, and leaves the maxima along it in `maxima`.
  static void logsumexp(const Tensor& x, Tensor& maxima, Tensor& result, unsigned axis = 0);
  /// The positions of the `count` largest values along an axis, largest first. Throws on NaN.
  static IndexTensor argmax(const Tensor& x, unsigned axis = 0, unsigned count = 1);
  /// Draws `count` different positions along an axis of log probabilities. Throws if they make
  /// no distribution, or too few are above -inf.
  static IndexTensor categorical_sample_log_prob(const Tensor& x, unsigned axis = 0,
                                                 unsigned count = 1);
  /// The `count` largest values along an axis, and their positions. NaN counts as the largest. Each
  /// result lasts as long as any copy of it.
  static std::pair<Tensor, IndexTensor> topk(const Tensor& x, unsigned axis = 0,
                                             unsigned count = 1);
};

namespace detail {

struct Distribution;

/// Fills x with fresh noise. An error names `op`.
void randomize(const char* op, const Tensor& x, const Distribution& distribution);

/// to = kept * to + added * from, for tensors of one size. It runs on the device of `to`.
void mix(const Tensor& to, float kept, const Tensor& from, float added);

}  // namespace detail
}  // namespace dynet
