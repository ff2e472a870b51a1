#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/util/function_ref.h"

namespace dynet {

/// A way to give a parameter its first values. Subclass it for your own.
struct ParameterInit {
  virtual ~ParameterInit() = default;
  /// Fills `values`, which has the parameter's shape and lies on its device.
  virtual void initialize_params(Tensor& values) const = 0;
  /// Fills a table, whose last axis counts its rows. By default it is a tensor like any other.
  virtual void initialize_table(Tensor& values) const { initialize_params(values); }
};

/// Normal, with a mean and a variance (not a standard deviation).
struct ParameterInitNormal : ParameterInit {
  /// By default it is the standard normal.
  ParameterInitNormal(float mean = 0.F, float variance = 1.F) : mean_(mean), variance_(variance) {}
  void initialize_params(Tensor& values) const override;

 private:
  float mean_, variance_;
};

/// Normal with a mean and a variance, redrawn beyond two standard deviations from the mean.
struct ParameterInitTruncatedNormal : ParameterInit {
  /// The mean and the variance are those before the tails are cut.
  ParameterInitTruncatedNormal(float mean = 0.F, float variance = 1.F)
      : mean_(mean), variance_(variance) {}
  void initialize_params(Tensor& values) const override;

 private:
  float mean_, variance_;
};

/// Uniform within `scale` of 0, or from `left` to `right`.
struct ParameterInitUniform : ParameterInit {
  /// From -scale to scale.
  ParameterInitUniform(float scale) : ParameterInitUniform(-scale, scale) {}
  /// From `left` to `right`.
  ParameterInitUniform(float left, float right) : left_(left), right_(right) {}
  void initialize_params(Tensor& values) const override;

 private:
  float left_, right_;
};

/// One value throughout.
struct ParameterInitConst : ParameterInit {
  /// Every weight becomes `value`.
  ParameterInitConst(float value) : value_(value) {}
  void initialize_params(Tensor& values) const override;

 private:
  float value_;
};

/// The identity, for a square matrix.
struct ParameterInitIdentity : ParameterInit {
  void initialize_params(Tensor& values) const override;
};

/// Uniform within gain * sqrt(3 * axes / sum of extents); for a filter {H,W,in,out}, within
/// gain * sqrt(6 / (H * W * (in + out))). For a table, `is_lookup` leaves out the number of rows.
struct ParameterInitGlorot : ParameterInit {
  /// `gain` multiplies the bound.
  ParameterInitGlorot(bool is_lookup = false, float gain = 1.F)
      : is_lookup_(is_lookup), gain_(gain) {}
  void initialize_params(Tensor& values) const override;

 private:
  bool is_lookup_;
  float gain_;
};

/// Normal with variance 2 * gain^2 / inputs, for layers before a rectifier. The inputs are a
/// matrix's columns, or all but the last axis of a filter {rows,width,out} or {H,W,in,out}. Each
/// row of a table counts as a parameter of its own.
struct ParameterInitHe : ParameterInit {
  /// `gain` multiplies every weight.
  explicit ParameterInitHe(float gain = 1.F) : gain_(gain) {}
  void initialize_params(Tensor& values) const override;
  void initialize_table(Tensor& values) const override;

 private:
  void fill(Tensor& values, const Dim& layer) const;

  float gain_;
};

/// A random matrix whose rows or columns, whichever are fewer, are orthonormal, times `gain`.
struct ParameterInitSaxe : ParameterInit {
  /// `gain` multiplies every weight.
  ParameterInitSaxe(float gain = 1.F) : gain_(gain) {}
  void initialize_params(Tensor& values) const override;

 private:
  float gain_;
};

/// The numbers of a text file, in column-major order.
struct ParameterInitFromFile : ParameterInit {
  /// The file is read when a parameter is initialised.
  ParameterInitFromFile(std::string path) : path_(std::move(path)) {}
  void initialize_params(Tensor& values) const override;

 private:
  std::string path_;
};

/// The given numbers, in column-major order.
struct ParameterInitFromVector : ParameterInit {
  /// There must be one number for each weight.
  ParameterInitFromVector(std::vector<float> numbers) : numbers_(std::move(numbers)) {}
  void initialize_params(Tensor& values) const override;

 private:
  std::vector<float> numbers_;
};

namespace detail {

/// Calls `initialize` for each new parameter. A replacement may choose the random numbers for it.
extern void (*initializer_hook)(FunctionRef<void()> initialize);

}  // namespace detail
}  // namespace dynet
