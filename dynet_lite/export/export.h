#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dynet_lite/export/frozen/weight_format.h"
#include "dynet_lite/function/function.h"

namespace dynet {

/// The settings of export_c.
struct ExportOptions {
  WeightFormat weights = WeightFormat::kFloat32;
  /// The inputs on which to measure the error of such weights: for each input of the function, its
  /// values in some calls, one call after the other. By default they are standard normal.
  std::vector<std::vector<float>> samples{};
};

/// What export_c wrote.
struct ExportReport {
  /// The name of the C function, which is the given one made into an identifier.
  std::string name;
  /// The bytes of its constants, and those that a call works in.
  size_t weight_bytes = 0, workspace_bytes = 0;
  /// Over the samples: the most that the weights' format changed an output, and the largest output.
  /// Both are 0 for float32.
  float largest_error = 0, largest_output = 0;
};

/// Writes a C99 header with `void name(const float* input0, ..., float* output0, ...)`, which needs
/// no library and no heap. It has the weights as they are now. If the function draws noise, a last
/// argument points to a `name_noise_state`, which has the fields of a NoiseState. If an op cannot
/// be exported, this throws and leaves any old file.
ExportReport export_c(const Function& function, const std::string& path, const std::string& name,
                      const ExportOptions& options = {});

/// Writes an ONNX model with the inputs input0, input1... and the outputs output0, output1... A
/// value {m,n} has the shape [batch, m, n]. If an op cannot be exported, this throws and leaves any
/// old file.
void export_onnx(const Function& function, const std::string& path);

}  // namespace dynet
