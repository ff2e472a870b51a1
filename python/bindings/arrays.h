#pragma once

// Numbers on their way between NumPy and the library. Both ways they are copied.

#include <nanobind/ndarray.h>

#include <cstdint>
#include <vector>

#include <dynet_lite/expr.h>

#include "module.h"

namespace dynet::python {

using Extents = std::vector<long>;

/// Floats in column-major order.
struct Array {
  /// The same numbers, with the first axis moved to the end.
  Array first_axis_last() const;
  /// The same numbers, with the last axis moved to the front.
  Array last_axis_first() const;
  /// Throws, naming the function, unless it is flat or has the axes of `wanted`. Axes of 1 do not
  /// count.
  void require_shape(const char* function, const Extents& wanted) const;

  Extents shape;
  std::vector<float> values;
};

/// A NumPy array that owns its memory.
class NumpyArray : public nb::object {
  NB_OBJECT_DEFAULT(NumpyArray, object, "numpy.ndarray", nb::ndarray_check)
};

/// The axes of one example.
Extents axes_of(const Dim& dim);
/// The axes, and then the minibatch unless that is 1.
Extents shape_of(const Dim& dim);
nb::tuple to_tuple(const Extents& extents);

/// Takes a number, or any array or nested sequence of real numbers.
Array to_array(nb::handle source);
Array to_array(const Tensor& tensor);
/// As float64 in Fortran order, which is what DyNet gives, or as int64.
NumpyArray to_numpy(const Array& array, bool holds_indices = false);

}  // namespace dynet::python
