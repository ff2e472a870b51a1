#include "tensor.h"

#include <nanobind/stl/pair.h>

#include "arguments.h"

namespace dynet::python {
namespace {

Tensor view_of(PyTensor& tensor) {
  if (tensor.values.empty()) throw nb::value_error("the Tensor is empty; use tensor_value()");
  Device* host = get_device_manager()->get_global_device("CPU");
  return {tensor.dim, tensor.values.data(), host, DeviceMempool::NONE};
}

NumpyArray tensor_as_numpy(const PyTensor& tensor) {
  return to_numpy({shape_of(tensor.dim), tensor.values}, tensor.holds_indices);
}

}  // namespace

PyTensor::PyTensor(const IndexTensor& tensor)
    : dim(tensor.d), values(tensor.v, tensor.v + tensor.d.size()), holds_indices(true) {}

void bind_tensor(nb::module_& dynet) {
  nb::class_<PyTensor> type(dynet, "Tensor", "A copy of a value, which outlives its graph.");
  type.def(nb::init<>());
  def(type, "__repr__", [](const PyTensor& tensor) {
    return nb::str("Tensor({!r})").format(tensor_as_numpy(tensor));
  });
  def(type, "as_numpy", tensor_as_numpy, "The values as an array, with the minibatch last.");
  def(
      type, "argmax",
      [](PyTensor& tensor, Size axis, Size count) {
        return PyTensor(TensorTools::argmax(view_of(tensor), axis, count));
      },
      "dim"_a = 0, "num"_a = 1, "The positions of the `num` largest values along an axis.");
  def(
      type, "categorical_sample_log_prob",
      [](PyTensor& tensor, Size axis, Size count) {
        return PyTensor(TensorTools::categorical_sample_log_prob(view_of(tensor), axis, count));
      },
      "dim"_a = 0, "num"_a = 1,
      "Draws `num` different positions along an axis of log probabilities.");
  def(
      type, "topk",
      [](PyTensor& tensor, Size axis, Size count) {
        const auto [values, positions] = TensorTools::topk(view_of(tensor), axis, count);
        return std::pair(PyTensor(values), PyTensor(positions));
      },
      "dim"_a = 0, "num"_a = 1, "The `num` largest values along an axis, and their positions.");
}

}  // namespace dynet::python
