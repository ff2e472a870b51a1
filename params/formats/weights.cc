#include "dynet_lite/params/formats/weights.h"

#include "dynet_lite/devices/tensor_tools.h"

namespace dynet::detail {

void LoadedWeights::assign_to(ParameterStorageBase& parameter) const {
  parameter.restore(values.data());
  parameter.clear();
  if (gradient.empty()) return;
  TensorTools::set_elements(parameter.whole_gradient(), gradient);
  parameter.mark_whole_gradient();
}

std::vector<float> true_weights(const ParameterStorageBase& parameter) {
  if (parameter.pending_decay == 1) return as_vector(parameter.whole_values());
  return as_scale_vector(parameter.whole_values(), parameter.pending_decay);
}

std::string relative_name(const ParameterCollection& model, const ParameterStorageBase& parameter) {
  const std::string prefix = model.get_fullname();
  // A parameter from load_param has its key for a name, which may begin with anything.
  return parameter.name.substr(parameter.name.starts_with(prefix) ? prefix.size() : 0);
}

std::string name_under_key(const ParameterCollection& model, const ParameterStorageBase& parameter,
                           const std::string& key) {
  return key.empty() ? parameter.name : key_as_prefix(key) + relative_name(model, parameter);
}

std::string key_as_prefix(const std::string& key) {
  return key.empty() || key.ends_with('/') ? key : key + '/';
}

}  // namespace dynet::detail
