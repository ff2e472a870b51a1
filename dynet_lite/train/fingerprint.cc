#include "dynet_lite/train/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "dynet_lite/devices/arrays.h"

namespace dynet::detail {

uint64_t checksum_of(const ParameterStorageBase& parameter) {
  const HostView<float> weights(*parameter.device, parameter.whole_values().v, parameter.size());
  return XXH3_64bits(weights.data(), parameter.size() * sizeof(float));
}

void Fingerprint::add_layout(const ParameterCollection& model) {
  for (const auto& parameter : model.get_storage().all_params) {
    add(parameter->name, " ", parameter->whole_dim(), parameter->updated ? "" : ", not updated");
    add(parameter->name, " decays by a factor of ", parameter->decay_factor());
  }
  add("no more parameters");
}

void Fingerprint::add_weights(const ParameterCollection& model, bool all) {
  for (const auto& parameter : model.get_storage().all_params) {
    if (!parameter->updated && !all) continue;
    add("the weights of ", parameter->name, " have the checksum ", checksum_of(*parameter),
        " at the scale ", parameter->pending_decay);
  }
}

void Fingerprint::append(std::string_view part) {
  hash_ = XXH3_64bits_withSeed(part.data(), part.size(), hash_);
  if (keeps_text_) text_ += part;
}

void Fingerprint::append(const Dim& dim) {
  append("{");
  for (unsigned axis = 0; axis < dim.nd; ++axis) {
    if (axis > 0) append(",");
    append(dim[axis]);
  }
  append("}");
}

}  // namespace dynet::detail
