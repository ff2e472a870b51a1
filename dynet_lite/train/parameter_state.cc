#include "dynet_lite/train/parameter_state.h"

#include <memory>

#include "dynet_lite/devices/util/error.h"

namespace dynet::detail {

Tensor zeros_like(const ParameterStorageBase& parameter, Device& device) {
  const auto memory =
      std::make_shared<Buffer>(Buffer::zeros(device, parameter.size(), parameter.shared));
  Tensor zeros(parameter.whole_dim(), memory->floats(), &device, DeviceMempool::PS);
  zeros.memory = memory;
  return zeros;
}

void make_resident(const Tensor& zeros) {
  if (zeros.memory) static_cast<const Buffer*>(zeros.memory.get())->make_resident();
}

void transfer_tensor(StateArchive& archive, Tensor& tensor, const ParameterStorageBase& parameter,
                     Device& device) {
  uint32_t size = tensor.v != nullptr ? tensor.d.size() : 0;
  archive(size);
  if (size == 0) return;
  if (archive.reads()) {
    require<std::runtime_error>(size == parameter.size(), "Trainer::populate: the saved state has ",
                                size, " numbers for ", parameter.name, ", which is ",
                                parameter.whole_dim());
    tensor = zeros_like(parameter, device);
  }
  archive.raw(device_of(tensor), tensor.v, size * sizeof(float));
}

}  // namespace dynet::detail
