#pragma once

// DyNet's names for a trainer's moments, which update rules that are written for DyNet use.

#include <vector>

#include "dynet_lite/params/collection.h"
#include "dynet_lite/train/parameter_state.h"

namespace dynet {

/// A number of optimizer state for each weight of a parameter. Copies share the numbers.
struct ShadowParameters {
  ShadowParameters() = default;
  /// Zeros of the parameter's shape, on its device.
  explicit ShadowParameters(const ParameterStorageBase& parameter)
      : h(detail::zeros_like(parameter, *parameter.device)) {}

  Tensor h;
};

/// A number of optimizer state for each weight of a lookup table. Copies share the numbers.
struct ShadowLookupParameters {
  ShadowLookupParameters() = default;
  /// Zeros of the table's shape, on its device.
  explicit ShadowLookupParameters(const LookupParameterStorage& table)
      : all_h(detail::zeros_like(table, *table.device)), h(all_h) {}

  /// The numbers as one tensor, with the rows along its last axis.
  Tensor all_h;
  /// The numbers row by row.
  RowViews h;
};

/// Appends a shadow for each of the model's dense parameters after the first `allocated`.
inline void allocate_shadow_parameters(const ParameterCollection& model, unsigned allocated,
                                       std::vector<ShadowParameters>& shadows) {
  const auto& parameters = model.parameters_list();
  for (size_t i = allocated; i < parameters.size(); ++i) shadows.emplace_back(*parameters[i]);
}

/// Appends a shadow for each of the model's lookup tables after the first `allocated`.
inline void allocate_shadow_lookup_parameters(const ParameterCollection& model, unsigned allocated,
                                              std::vector<ShadowLookupParameters>& shadows) {
  const auto& tables = model.lookup_parameters_list();
  for (size_t i = allocated; i < tables.size(); ++i) shadows.emplace_back(*tables[i]);
}

}  // namespace dynet
