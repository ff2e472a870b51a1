#include "dynet_lite/params/init.h"

#include <cmath>

#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/number_file.h"

namespace dynet {

using detail::Distribution;
using detail::randomize;
using detail::require;

namespace {

constexpr unsigned kFilterAxes = 4;

float stddev_of(const char* op, float variance) {
  require(variance >= 0, op, ": the variance ", variance, " is out of range; use 0 or more");
  return std::sqrt(variance);
}

/// The shape of one row of a table.
Dim row_of(Dim table) {
  if (table.nd > 0) table.delete_dim(table.nd - 1);
  return table;
}

}  // namespace

void ParameterInitNormal::initialize_params(Tensor& values) const {
  constexpr const char* kOp = "ParameterInitNormal";
  randomize(kOp, values, Distribution::normal(mean_, stddev_of(kOp, variance_)));
}

void ParameterInitTruncatedNormal::initialize_params(Tensor& values) const {
  constexpr const char* kOp = "ParameterInitTruncatedNormal";
  randomize(kOp, values, Distribution::truncated_normal(mean_, stddev_of(kOp, variance_)));
}

void ParameterInitUniform::initialize_params(Tensor& values) const {
  randomize("ParameterInitUniform", values, Distribution::uniform(left_, right_));
}

void ParameterInitConst::initialize_params(Tensor& values) const {
  TensorTools::constant(values, value_);
}

void ParameterInitIdentity::initialize_params(Tensor& values) const {
  TensorTools::identity(values);
}

void ParameterInitGlorot::initialize_params(Tensor& values) const {
  Dim dim = is_lookup_ ? row_of(values.d) : values.d;
  if (dim.nd == 0) dim.add_dim(1);
  const double variance = dim.nd == kFilterAxes ? 2.0 / dim[0] / dim[1] / (dim[2] + dim[3])
                                                : static_cast<double>(dim.nd) / dim.sum_dims();
  const auto bound = static_cast<float>(std::abs(gain_) * std::sqrt(3 * variance));
  randomize("ParameterInitGlorot", values, Distribution::uniform(-bound, bound));
}

void ParameterInitHe::initialize_params(Tensor& values) const { fill(values, values.d); }

void ParameterInitHe::initialize_table(Tensor& values) const { fill(values, row_of(values.d)); }

void ParameterInitHe::fill(Tensor& values, const Dim& layer) const {
  const unsigned outputs = layer.nd <= 2 ? layer.rows() : layer[layer.nd - 1];
  const unsigned inputs = layer.size() / outputs;
  const float stddev = std::abs(gain_) * std::sqrt(2.F / static_cast<float>(inputs));
  randomize("ParameterInitHe", values, Distribution::normal(0, stddev));
}

void ParameterInitSaxe::initialize_params(Tensor& values) const {
  TensorTools::randomize_orthonormal(values, gain_);
}

void ParameterInitFromFile::initialize_params(Tensor& values) const {
  TensorTools::set_elements(values, detail::read_number_file(path_, values.d));
}

void ParameterInitFromVector::initialize_params(Tensor& values) const {
  require(numbers_.size() == values.d.size(), "ParameterInitFromVector: got ", numbers_.size(),
          " numbers, but ", values.d, " holds ", values.d.size());
  TensorTools::set_elements(values, numbers_);
}

}  // namespace dynet
