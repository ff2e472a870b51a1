#include "dynet_lite/distributed/facts.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "dynet_lite/devices/arrays.h"

namespace dynet::detail {
namespace {

uint64_t checksum_of(const ParameterStorageBase& parameter) {
  const HostView<float> weights(*parameter.device, parameter.whole_values().v, parameter.size());
  return hash_of({reinterpret_cast<const char*>(weights.data()), parameter.size() * sizeof(float)});
}

}  // namespace

uint64_t hash_of(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void Facts::add_layout(const ParameterCollection& model) {
  for (const auto& parameter : model.get_storage().all_params) {
    add(parameter->name, " ", parameter->whole_dim(), parameter->updated ? "" : ", not updated");
    add(parameter->name, " decays by a factor of ", parameter->decay_factor());
  }
  add("no more parameters");
}

void Facts::add_weights(const ParameterCollection& model, bool all) {
  for (const auto& parameter : model.get_storage().all_params) {
    if (!parameter->updated && !all) continue;
    add("the weights of ", parameter->name, " have the checksum ", checksum_of(*parameter),
        " at the scale ", parameter->pending_decay);
  }
}

void Facts::put(std::string_view part) {
  digest_ = hash_of(part, digest_);
  if (as_text_) text_ += part;
}

void Facts::put(const Dim& dim) {
  put("{");
  for (unsigned axis = 0; axis < dim.nd; ++axis) {
    if (axis > 0) put(",");
    put(dim[axis]);
  }
  put("}");
}

}  // namespace dynet::detail
