#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "dynet_lite/params/storage.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// What an optimizer keeps for one parameter, dense or a table.
struct ParameterState {
  /// How many steps the parameter has taken since its first gradient.
  uint64_t steps = 0;
  /// Whether graphs have read it only as a constant since its last gradient.
  bool is_constant = false;
  /// Each has the shape of the weights, or is empty if the rule has no use for it.
  std::array<Tensor, UpdateTarget::kMaxStates> moments;
};

/// A parameter as an update sees it.
struct Trainable {
  ParameterStorageBase* storage;
  /// The same storage if it is a table, or else null.
  LookupParameterStorage* table;
  /// Its position in parameters_list() or lookup_parameters_list().
  size_t index;
  ParameterState* state;

  /// Whether the update covers only the rows of a table that have a gradient.
  bool is_sparse() const { return table != nullptr && !table->all_updated; }
};

/// Zeros of the parameter's shape, which own their memory. Forked processes share them if they
/// share the weights.
Tensor zeros_like(const ParameterStorageBase& parameter, Device& device);
/// Calls Buffer::make_resident on the memory of a tensor from zeros_like.
void make_resident(const Tensor& zeros);

/// Transfers a tensor that is empty or has the parameter's shape. Reading makes it on `device`.
void transfer_tensor(StateArchive& archive, Tensor& tensor, const ParameterStorageBase& parameter,
                     Device& device);

}  // namespace dynet::detail
