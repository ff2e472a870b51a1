#pragma once

#include <string>

#include "dynet_lite/export/frozen/frozen_graph.h"

namespace dynet::onnx_export {

/// A function as a serialized ONNX model. Its minibatch has any size, unless the function's
/// examples depend on each other or some op is tied to their number. Throws an OpFailure if an op
/// has no counterpart.
std::string model_of(const detail::Subgraph& function);

}  // namespace dynet::onnx_export
