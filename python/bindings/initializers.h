#pragma once

#include <utility>

#include <dynet/param-init.h>

#include "arrays.h"

namespace dynet::python {

/// An array's values. Those of a table have the rows first, as LookupParameters.as_array gives
/// them.
class NumpyInitializer : public ParameterInit {
 public:
  explicit NumpyInitializer(Array array) : array_(std::move(array)) {}
  void initialize_params(Tensor& values) const override;
  void initialize_table(Tensor& values) const override;

 private:
  Array array_;
};

}  // namespace dynet::python
