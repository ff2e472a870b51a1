#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/params/collection.h"

namespace dynet {

/// A number for each weight of a parameter, 0 at first: a trainer's state. Copies share them, and
/// so do forked processes if they share the weights.
struct ShadowParameters {
  ShadowParameters() = default;
  explicit ShadowParameters(const ParameterStorageBase& parameter);

  /// See Buffer::make_resident.
  void make_resident() const { memory_->make_resident(); }

  Tensor h;

 private:
  std::shared_ptr<detail::Buffer> memory_;
};

/// The same for a table: whole, and row by row.
struct ShadowLookupParameters {
  ShadowLookupParameters() = default;
  explicit ShadowLookupParameters(const LookupParameterStorage& table);

  /// The same numbers, as for a dense parameter.
  const ShadowParameters& whole() const { return whole_; }

  Tensor all_h;
  RowViews h;

 private:
  ShadowParameters whole_;
};

/// Appends a shadow for each of the model's parameters, or tables, after the first `allocated`.
void allocate_shadow_parameters(const ParameterCollection& model, unsigned allocated,
                                std::vector<ShadowParameters>& shadows);
void allocate_shadow_lookup_parameters(const ParameterCollection& model, unsigned allocated,
                                       std::vector<ShadowLookupParameters>& shadows);

}  // namespace dynet
