// Convolution and pooling. In reverse, an image is [channels, columns, rows] and a filter is
// [features, channels, columns, rows], which are ONNX's layouts for an image on its side.

#include "dynet_lite/export/onnx/converter.h"

namespace dynet::onnx_export {
namespace {

/// How far the last window reaches past the end of the input. It is negative if it stops short.
int64_t overhang(const WindowAxis& axis) {
  return int64_t{axis.output - 1} * axis.stride + static_cast<int64_t>(span_of(axis)) -
         axis.padding - axis.input;
}

std::vector<Attribute> sliding_attributes(const Window& w) {
  const auto end = [](const WindowAxis& axis) { return std::max<int64_t>(overhang(axis), 0); };
  return {{"kernel_shape", Ints{w.columns.window, w.rows.window}},
          {"strides", Ints{w.columns.stride, w.rows.stride}},
          {"dilations", Ints{w.columns.dilation, w.rows.dilation}},
          {"pads", Ints{w.columns.padding, w.rows.padding, end(w.columns), end(w.rows)}}};
}

/// Runs an op that has one axis for all images, those of every example included.
Value on_images(Graph& graph, const char* op, std::vector<Value> arguments, const Ints& image,
                int64_t result_size, Span<Attribute> attributes) {
  const bool varies = arguments[0].varies;
  arguments[0] =
      graph.add("Reshape", {arguments[0], graph.ints({-1, image[0], image[1], image[2]})}, {});
  const Value result = graph.add(op, arguments, {}, attributes);
  return graph.add("Reshape",
                   {result, graph.ints(varies ? Ints{-1, result_size} : Ints{result_size})},
                   {result_size});
}

}  // namespace

Value Converter::convert(const ConvolutionOp& op) {
  check(op.result != ConvolutionOp::kFilter,
        "ONNX has no op for the gradient of a filter; leave it out of the function");
  if (x(1).varies || (op.arity() == 3 && x(2).varies)) throw NeedsFixedBatch();
  const Window& w = op.window();
  const int64_t features = op.x_dim(1)[3];
  std::vector<Value> arguments = {x(0),
                                  x(1, {features, w.channels, w.columns.window, w.rows.window})};
  if (op.arity() == 3) arguments.push_back(x(2, {features}));
  std::vector<Attribute> attributes = sliding_attributes(w);
  if (op.result == ConvolutionOp::kOutput)
    return on_images(graph_, "Conv", arguments, {w.channels, w.columns.input, w.rows.input},
                     op.size(), attributes);
  const auto unreached = [](const WindowAxis& axis) {
    return std::max<int64_t>(-overhang(axis), 0);
  };
  attributes.push_back({"output_padding", Ints{unreached(w.columns), unreached(w.rows)}});
  return on_images(graph_, "ConvTranspose", arguments, {features, w.columns.output, w.rows.output},
                   op.size(), attributes);
}

Value Converter::convert(const MaxPoolOp& op) {
  check(op.type == DType::kFloat,
        "ONNX has no op for the gradient of a pooling; leave it out of the function");
  const Window& w = op.window;
  return on_images(graph_, "MaxPool", {x(0)}, {w.channels, w.columns.input, w.rows.input},
                   op.size(), sliding_attributes(w));
}

}  // namespace dynet::onnx_export
