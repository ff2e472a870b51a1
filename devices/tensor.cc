#include "dynet_lite/devices/tensor.h"

#include <algorithm>
#include <iomanip>
#include <ostream>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;

namespace {

void print_matrix(std::ostream& out, const float* values, size_t rows, size_t columns) {
  std::vector<std::string> cells;
  size_t width = 0;
  for (size_t i = 0; i < rows * columns; ++i) {
    std::ostringstream cell;
    cell.copyfmt(out);
    cell << values[i];
    cells.push_back(cell.str());
    width = std::max(width, cells.back().size());
  }
  for (size_t row = 0; row < rows; ++row) {
    if (row > 0) out << '\n';
    for (size_t column = 0; column < columns; ++column) {
      out << (column > 0 ? " " : "") << std::setw(width) << cells[column * rows + row];
    }
  }
}

}  // namespace

Tensor Tensor::batch_elem(unsigned example) const {
  if (d.bd == 1) return *this;
  require(example < d.bd, "batch_elem: example ", example, " is out of range for ", d);
  Tensor one = *this;
  one.d.bd = 1;
  one.v += size_t{example} * d.batch_size();
  return one;
}

std::vector<Tensor> Tensor::batch_elems() const {
  std::vector<Tensor> examples(d.bd);
  for (unsigned i = 0; i < d.bd; ++i) examples[i] = batch_elem(i);
  return examples;
}

bool Tensor::is_valid() const {
  return v == nullptr || detail::all_finite(detail::device_of(*this), v, d.size());
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  const std::vector<real> values = as_vector(tensor);
  if (values.empty()) return out;
  const size_t size = tensor.d.batch_size();
  for (unsigned example = 0; example < tensor.d.bd; ++example) {
    if (example > 0) out << '\n';
    print_matrix(out, &values[example * size], tensor.d.rows(), size / tensor.d.rows());
  }
  return out;
}

real as_scalar(const Tensor& tensor) {
  require<std::runtime_error>(tensor.d.size() == 1, "as_scalar: the tensor ", tensor.d,
                              " has more than one element; sum it, or use as_vector");
  require(tensor.v != nullptr, "as_scalar: the tensor has no values");
  real value = 0;
  detail::device_of(tensor).copy(&value, tensor.v, sizeof value);
  return value;
}

std::vector<real> as_vector(const Tensor& tensor) {
  if (tensor.v == nullptr) return {};
  std::vector<real> values(tensor.d.size());
  detail::device_of(tensor).copy(values.data(), tensor.v, values.size() * sizeof(real));
  return values;
}

std::vector<real> as_scale_vector(const Tensor& tensor, float factor) {
  std::vector<real> values = as_vector(tensor);
  for (real& value : values) value *= factor;
  return values;
}

Device& detail::device_of(const Tensor& tensor) {
  return tensor.device != nullptr ? *tensor.device : host_device();
}

}  // namespace dynet
