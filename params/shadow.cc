#include "dynet_lite/params/shadow.h"

namespace dynet {

ShadowParameters::ShadowParameters(const ParameterStorageBase& parameter)
    : h(parameter.whole_values()),
      memory_(std::make_shared<detail::Buffer>(
          detail::Buffer::zeros(*parameter.device, parameter.size(), parameter.shared))) {
  h.v = memory_->floats();
}

ShadowLookupParameters::ShadowLookupParameters(const LookupParameterStorage& table)
    : whole_(table) {
  all_h = whole_.h;
  h = RowViews(all_h);
}

void allocate_shadow_parameters(const ParameterCollection& model, unsigned allocated,
                                std::vector<ShadowParameters>& shadows) {
  const auto& parameters = model.parameters_list();
  for (size_t i = allocated; i < parameters.size(); ++i) shadows.emplace_back(*parameters[i]);
}

void allocate_shadow_lookup_parameters(const ParameterCollection& model, unsigned allocated,
                                       std::vector<ShadowLookupParameters>& shadows) {
  const auto& tables = model.lookup_parameters_list();
  for (size_t i = allocated; i < tables.size(); ++i) shadows.emplace_back(*tables[i]);
}

}  // namespace dynet
