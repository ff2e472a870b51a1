#include "dynet_lite/devices/tensor.h"

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;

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
