#pragma once

// Strided reads and sums as ONNX nodes. `loops` is the shape of the nest, from the outermost loop.

#include "dynet_lite/devices/layout.h"
#include "dynet_lite/export/onnx/graph.h"

namespace dynet::onnx_export {

/// The element of x for each step of the loops, in a shape that broadcasts to theirs. A null layout
/// is dense.
Value read_through(Graph& graph, const Value& x, const detail::Layout* layout, const Ints& loops);

/// Adds the term of each step to its place among `size` zeros.
Value sum_through(Graph& graph, const Value& terms, const detail::Layout& layout, int64_t size);

}  // namespace dynet::onnx_export
