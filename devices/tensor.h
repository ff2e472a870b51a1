#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/devices/dim.h"

namespace dynet {

class Device;

/// The type of every value and gradient.
using real = float;

/// What a tensor's memory holds: values, gradients, parameters or scratch.
enum class DeviceMempool { FXS = 0, DEDFS = 1, PS = 2, SCS = 3, NONE = 4 };

/// A view of floats on a device: column-major, with the minibatch last.
struct Tensor {
  Tensor() = default;
  /// A view of `values`, which it does not own.
  Tensor(const Dim& dim, float* values, Device* owner, DeviceMempool pool)
      : d(dim), mem_pool(pool), v(values), device(owner) {}

  /// The first value of an example; a minibatch of 1 serves every index.
  float* batch_ptr(unsigned example) { return batch_elem(example).v; }
  /// The first value of an example, to read; a minibatch of 1 serves every index.
  const float* batch_ptr(unsigned example) const { return batch_elem(example).v; }
  /// A view of one example; a minibatch of 1 serves every index.
  Tensor batch_elem(unsigned example) const;
  /// A view of each example.
  std::vector<Tensor> batch_elems() const;
  /// Whether every value is finite.
  bool is_valid() const;

  /// The shape.
  Dim d;
  DeviceMempool mem_pool = DeviceMempool::NONE;
  /// The first value. Only on the CPU may a program read it itself.
  float* v = nullptr;
  Device* device = nullptr;
  /// Keeps the result of a TensorTools function alive. Any other tensor owns nothing.
  std::shared_ptr<void> memory;
};

/// Prints the shape and then each example, with only the ends of each axis if there are over 1,000
/// values. A single value prints as the number alone.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

/// The only value of a tensor.
real as_scalar(const Tensor& tensor);
/// A copy of all the values.
std::vector<real> as_vector(const Tensor& tensor);
/// A copy of all the values, times `factor`.
std::vector<real> as_scale_vector(const Tensor& tensor, float factor);

namespace detail {

/// What `<<` prints, with nothing left out.
std::string in_full(const Tensor& tensor);
/// The tensor's device. A tensor that names none views host memory.
Device& device_of(const Tensor& tensor);

}  // namespace detail
}  // namespace dynet
