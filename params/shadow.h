#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/params/collection.h"

namespace dynet {

/// A number for each weight of a parameter, 0 at first: a trainer's state. Copies share them.
struct ShadowParameters {
  ShadowParameters() = default;
  explicit ShadowParameters(const ParameterStorageBase& parameter);

  Tensor h;

 private:
  std::shared_ptr<detail::Buffer> memory_;
};

/// The same for a table: whole, and row by row.
struct ShadowLookupParameters {
  ShadowLookupParameters() = default;
  explicit ShadowLookupParameters(const LookupParameterStorage& table);

  Tensor all_h;
  std::vector<Tensor> h;

 private:
  ShadowParameters whole_;
};

/// Appends a shadow for each of the model's parameters, or tables, after the first `allocated`.
void allocate_shadow_parameters(const ParameterCollection& model, unsigned allocated,
                                std::vector<ShadowParameters>& shadows);
void allocate_shadow_lookup_parameters(const ParameterCollection& model, unsigned allocated,
                                       std::vector<ShadowLookupParameters>& shadows);

}  // namespace dynet
