#pragma once

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/export/onnx/graph.h"

namespace dynet::onnx_export {

/// Adds a functor's value, by running its formula on nodes. Throws an OpFailure if it has none that
/// ONNX can say.
Value add_functor(Graph& graph, const detail::Functor& functor, float constant, const Value& a,
                  const Value& b);

/// Adds samples in the shape of `like`, from the runtime's own generator.
Value add_noise(Graph& graph, const detail::Distribution& distribution, const Value& like);

}  // namespace dynet::onnx_export
