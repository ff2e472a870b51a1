#pragma once

#include <vector>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/params/collection.h"

namespace dynet::test {

/// A matrix, a table and a subcollection, with fresh positive weights.
struct SmallModel {
  explicit SmallModel(float weight_decay = 0) : model(weight_decay) {}

  /// Gives the dense parameters and one row of the table a random gradient.
  void add_gradient(unsigned row, float stddev = 0.1F) {
    std::vector<float> numbers(matrix.dim().size());
    const auto noise = [&](const Dim& dim) {
      Tensor tensor(dim, numbers.data(), nullptr, DeviceMempool::NONE);
      TensorTools::randomize_normal(tensor, 0, stddev);
      return tensor;
    };
    matrix.get_storage().accumulate_grad(noise(matrix.dim()));
    bias.get_storage().accumulate_grad(noise(bias.dim()));
    table.get_storage().accumulate_grad(row, noise(table.dim()));
  }

  /// The true weights, and the gradients, of the matrix, the table and the bias.
  std::vector<float> weights() const {
    return flatten(
        [](const auto& p) { return as_scale_vector(p.whole_values(), p.pending_decay); });
  }
  std::vector<float> gradients() const {
    return flatten([](const auto& p) { return as_vector(p.whole_gradient()); });
  }

  ParameterCollection model;
  Parameter matrix = model.add_parameters({5, 7}, ParameterInitUniform(0.5F, 1), "w");
  LookupParameter table = model.add_lookup_parameters(4, {3}, ParameterInitUniform(0.5F, 1), "e");
  ParameterCollection head = model.add_subcollection("head");
  Parameter bias = head.add_parameters({2}, ParameterInitUniform(0.5F, 1), "b");

 private:
  template <class Read>
  std::vector<float> flatten(Read read) const {
    std::vector<float> all;
    for (const auto& parameter : model.get_storage().all_params) {
      for (const float number : read(*parameter)) all.push_back(number);
    }
    return all;
  }
};

}  // namespace dynet::test
