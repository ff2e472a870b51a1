#include "arrays.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

namespace dynet::python {
namespace {

using namespace nb::literals;

std::vector<float> transposed(const std::vector<float>& matrix, size_t rows, size_t columns) {
  std::vector<float> result(matrix.size());
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < rows; ++row)
      result[row * columns + column] = matrix[column * rows + row];
  }
  return result;
}

Extents squeezed(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

/// Small inputs are mostly lists of floats, for which NumPy would take longer than a whole step.
bool read_float_list(nb::handle source, Array& array) {
  if (!PyList_CheckExact(source.ptr())) return false;
  const auto items = nb::borrow<nb::list>(source);
  array.values.reserve(items.size());
  for (const nb::handle item : items) {
    if (!PyFloat_Check(item.ptr())) return false;
    array.values.push_back(static_cast<float>(PyFloat_AsDouble(item.ptr())));
  }
  array.shape.push_back(std::ssize(array.values));
  return true;
}

template <class Number>
NumpyArray new_numpy(const Array& array, const char* type) {
  const nb::object result =
      nb::module_::import_("numpy").attr("empty")(to_tuple(array.shape), type, "F");
  std::ranges::copy(array.values, nb::cast<nb::ndarray<Number>>(result).data());
  return nb::borrow<NumpyArray>(result);
}

}  // namespace

Array Array::first_axis_last() const {
  if (values.empty() || shape.empty()) return *this;
  Array moved{shape, transposed(values, shape.front(), values.size() / shape.front())};
  std::rotate(moved.shape.begin(), moved.shape.begin() + 1, moved.shape.end());
  return moved;
}

Array Array::last_axis_first() const {
  if (values.empty() || shape.empty()) return *this;
  Array moved{shape, transposed(values, values.size() / shape.back(), shape.back())};
  std::rotate(moved.shape.begin(), moved.shape.end() - 1, moved.shape.end());
  return moved;
}

void Array::require_shape(const char* function, const Extents& wanted) const {
  const long size = std::accumulate(wanted.begin(), wanted.end(), 1L, std::multiplies<>());
  const bool is_flat = shape.size() == 1 && shape[0] == size;
  if (is_flat || squeezed(shape) == squeezed(wanted)) return;
  const nb::str message("{}: the array has the shape {}; give one of the shape {}");
  throw nb::value_error(message.format(function, to_tuple(shape), to_tuple(wanted)).c_str());
}

Extents axes_of(const Dim& dim) { return {dim.d, dim.d + dim.nd}; }

Extents shape_of(const Dim& dim) {
  Extents shape = axes_of(dim);
  if (dim.bd > 1) shape.push_back(dim.bd);
  return shape;
}

nb::tuple to_tuple(const Extents& extents) {
  nb::list items;
  for (const long extent : extents) items.append(extent);
  return nb::tuple(items);
}

Array to_array(nb::handle source) {
  Array array;
  if (read_float_list(source, array)) return array;
  const nb::module_ numpy = nb::module_::import_("numpy");
  nb::object numbers = numpy.attr("asarray")(source);
  if (nb::cast<bool>(numbers.attr("dtype").attr("hasobject"))) {
    // NumPy does not look into sets, views or generators, and would take None for NaN.
    if (!nb::isinstance<nb::sequence>(source) && nb::isinstance<nb::iterable>(source))
      numbers = nb::list(source);
    numbers = numpy.attr("vectorize")(nb::float_(0.0).type(), "d")(numbers);
  }
  // The casting refuses text and complex numbers.
  numbers = numbers.attr("astype")("float32", "F", "same_kind", "copy"_a = false);
  const auto floats = nb::cast<nb::ndarray<const float, nb::f_contig>>(numbers);
  array.shape.assign(floats.shape_ptr(), floats.shape_ptr() + floats.ndim());
  array.values.resize(floats.size());
  // NumPy's floats need not be aligned.
  if (floats.size() > 0) std::memcpy(array.values.data(), floats.data(), floats.nbytes());
  return array;
}

Array to_array(const Tensor& tensor) { return {shape_of(tensor.d), as_vector(tensor)}; }

NumpyArray to_numpy(const Array& array, bool holds_indices) {
  return holds_indices ? new_numpy<int64_t>(array, "int64") : new_numpy<double>(array, "float64");
}

}  // namespace dynet::python
