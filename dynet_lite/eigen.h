#pragma once

#include <unsupported/Eigen/CXX11/Tensor>

#include <Eigen/Core>

#include "dynet_lite/devices/device.h"
#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/util/error.h"

// Eigen views of tensors in host memory. The library is not compiled against this header, so
// Eigen 3 or 5 will do. Writing to a view writes to the tensor.
namespace dynet {
namespace detail {

inline float* host_values(const Tensor& x) {
  require(device_of(x).type == DeviceType::CPU,
          "Eigen cannot view a tensor that is not on the CPU; copy it with as_vector");
  return x.v;
}

/// The tensor's first `Axes` axes and then, if `Rank` has room for it, its minibatch.
template <int Rank, int Axes>
Eigen::TensorMap<Eigen::Tensor<float, Rank>> tensor_view(const Tensor& x) {
  Eigen::DSizes<Eigen::Index, Rank> extents;
  size_t size = 1;
  if constexpr (Rank > 0) {
    for (int axis = 0; axis < Rank; ++axis) {
      extents[axis] = axis < Axes ? x.d[axis] : x.d.bd;
      size *= extents[axis];
    }
  }
  require(size == x.d.size(), "cannot view ", x.d, " as ", Axes, " axes ",
          Rank > Axes ? "and a minibatch" : "without a minibatch");
  return {host_values(x), extents};
}

}  // namespace detail

/// A matrix without a minibatch.
inline Eigen::Map<Eigen::MatrixXf> mat(const Tensor& x) {
  detail::require(x.d.size() == x.d.rows() * x.d.cols(), "mat: ", x.d,
                  " is not one matrix; use batch_matrix or colbatch_matrix");
  return {detail::host_values(x), x.d.rows(), x.d.cols()};
}

/// All the values, as one vector.
inline Eigen::Map<Eigen::VectorXf> vec(const Tensor& x) {
  return {detail::host_values(x), x.d.size()};
}

/// One example, with all axes after the first as columns.
inline Eigen::Map<Eigen::MatrixXf> batch_matrix(const Tensor& x, unsigned example) {
  return {detail::host_values(x.batch_elem(example)), x.d.rows(), x.d.batch_size() / x.d.rows()};
}

/// A column for each example.
inline Eigen::Map<Eigen::MatrixXf> rowcol_matrix(const Tensor& x) {
  return {detail::host_values(x), x.d.batch_size(), x.d.bd};
}

/// The examples' matrices, side by side.
inline Eigen::Map<Eigen::MatrixXf> colbatch_matrix(const Tensor& x) {
  return {detail::host_values(x), x.d.rows(), x.d.size() / x.d.rows()};
}

/// An Eigen tensor of `Order` axes, for a tensor without a minibatch.
template <int Order>
Eigen::TensorMap<Eigen::Tensor<float, Order>> t(const Tensor& x) {
  return detail::tensor_view<Order, Order>(x);
}

/// An Eigen tensor of `Order` axes, followed by the minibatch as one more.
template <int Order>
Eigen::TensorMap<Eigen::Tensor<float, Order + 1>> tb(const Tensor& x) {
  return detail::tensor_view<Order + 1, Order>(x);
}

/// All the values, as an Eigen tensor of one axis.
inline Eigen::TensorMap<Eigen::Tensor<float, 1>> tvec(const Tensor& x) {
  return t<1>(Tensor({x.d.size()}, x.v, x.device, x.mem_pool));
}
/// An Eigen tensor of two axes, with a column for each example.
inline Eigen::TensorMap<Eigen::Tensor<float, 2>> tbvec(const Tensor& x) {
  return t<2>(Tensor({x.d.batch_size(), x.d.bd}, x.v, x.device, x.mem_pool));
}

}  // namespace dynet
