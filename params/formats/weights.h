#pragma once

// What the readers and writers of every model format share.

#include <string>
#include <vector>

#include "dynet_lite/params/collection.h"

namespace dynet::detail {

/// A parameter's contents, read and checked but not yet in any model.
struct LoadedWeights {
  void assign_to(ParameterStorageBase& parameter) const;

  /// For a table, the last axis counts the rows.
  Dim dim;
  std::vector<float> values;
  /// Empty if it is 0.
  std::vector<float> gradient;
};

/// The weights, with any pending decay applied.
std::vector<float> true_weights(const ParameterStorageBase& parameter);

/// What follows the collection's own name in the name of one of its parameters.
std::string relative_name(const ParameterCollection& model, const ParameterStorageBase& parameter);

/// The parameter's name once `key`, unless that is empty, has taken the place of the collection's.
std::string name_under_key(const ParameterCollection& model, const ParameterStorageBase& parameter,
                           const std::string& key);

/// A collection's key as the start of a name: with a final '/', unless it is empty.
std::string key_as_prefix(const std::string& key);

}  // namespace dynet::detail
