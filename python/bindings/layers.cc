// The layers of dynet::nn.

#include <nanobind/stl/tuple.h>

#include <dynet_lite/es.h>
#include <dynet_lite/nn.h>

#include "op_binding.h"

namespace dynet::python {
namespace {

using Collection = ParameterCollection&;
using Name = const std::string&;
/// None for the layer's own way.
using Init = const ParameterInit*;

template <class Options>
Options with_inits(Options options, Init weights, Init biases) {
  if (weights != nullptr) options.weight_init = *weights;
  if constexpr (requires { options.bias_init; }) {
    if (biases != nullptr) options.bias_init = *biases;
  }
  return options;
}

/// Binds a layer that `make` builds in a model, under a name, from the further arguments.
template <class Layer, class... Settings, class... Names>
auto def_layer(nb::module_& layers, const char* name, const char* doc,
               Layer (*make)(Collection, Name, Settings...), const Names&... names) {
  nb::class_<Layer, nn::Module> type(layers, name, doc);
  def(
      type, "__init__",
      [make](Layer* self, Collection model, Name own, Settings... settings) {
        new (self) Layer(make(model, own, settings...));
      },
      "model"_a, "name"_a, names...);
  // The others take more than one expression.
  if constexpr (std::is_invocable_v<Layer, X> && !std::is_invocable_v<Layer, X, X>)
    def(
        type, "__call__", [](const Layer& layer, X x) { return layer(x); }, "x"_a,
        "Applies the layer.");
  if constexpr (requires { Layer::weight.values()->d; }) {
    type.def_prop_ro("weight", [](const Layer& layer) { return PyParameters(layer.weight); });
  }
  if constexpr (requires { Layer::bias; }) {
    type.def_prop_ro("bias", [](const Layer& layer) {
      return layer.bias.p ? std::optional(PyParameters(layer.bias)) : std::nullopt;
    });
  }
  return type;
}

auto weight_init() { return "weight_init"_a = nb::none(); }
auto bias_init() { return "bias_init"_a = nb::none(); }

template <class Layer, class Kernel>
void def_convolution(nb::module_& layers, const char* name, const char* doc) {
  def_layer(
      layers, name, doc,
      +[](Collection model, Name own, Size inputs, Size outputs, Kernel kernel, Size2d stride,
          Size2d padding, Size2d dilation, Size groups, Size2d output_padding, Flag bias,
          Init weights, Init biases) {
        const nn::ConvOptions options{stride, padding, dilation, groups, output_padding, bias};
        return Layer(model, own, inputs, outputs, kernel, with_inits(options, weights, biases));
      },
      "inputs"_a, "outputs"_a, "kernel"_a, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1,
      "groups"_a = 1, "output_padding"_a = 0, "bias"_a = true, weight_init(), bias_init());
}

template <class Layer>
void def_batch_norm(nb::module_& layers, const char* name, const char* doc) {
  def_layer(
      layers, name, doc,
      +[](Collection model, Name own, Size channels, float epsilon, float momentum) {
        return Layer(model, own, channels, {epsilon, momentum});
      },
      "channels"_a, "eps"_a = 1e-5, "momentum"_a = 0.1);
}

template <class Layer>
void def_recurrent(nb::module_& layers, const char* name, const char* doc) {
  auto type = def_layer(
      layers, name, doc,
      +[](Collection model, Name own, Size inputs, Size hidden, Size count, Flag bidirectional,
          float rate, Init weights, Init biases) {
        const nn::RecurrentOptions options{count, bidirectional, rate};
        return Layer(model, own, inputs, hidden, with_inits(options, weights, biases));
      },
      "inputs"_a, "hidden"_a, "layers"_a = 1, "bidirectional"_a = false, "dropout"_a = 0.0,
      weight_init(), bias_init());
  def(
      type, "run",
      [](const Layer& layer, X x, const Expressions& h, const Expressions& c) {
        nn::RecurrentState state{h, c};
        const Expression y = layer(x, state);
        return std::tuple(y, state.h, state.c);
      },
      "x"_a, "h"_a = nb::tuple(), "c"_a = nb::tuple(),
      "Reads a sequence from given hidden and cell states, and returns the outputs and the last of "
      "those.");
}

void bind_linear_layers(nb::module_& layers) {
  def_layer(
      layers, "Linear", "W x + b along axis 0.",
      +[](Collection model, Name own, Size inputs, Size outputs, Flag bias, Init weights,
          Init biases) {
        return nn::Linear(model, own, inputs, outputs,
                          with_inits(nn::LinearOptions{bias}, weights, biases));
      },
      "inputs"_a, "outputs"_a, "bias"_a = true, weight_init(), bias_init());
  def_layer(
      layers, "NoisyLinear", "A layer of NoisyNet, with factorised noise.",
      +[](Collection model, Name own, Size inputs, Size outputs, float sigma) {
        return nn::NoisyLinear(model, own, inputs, outputs, {sigma});
      },
      "inputs"_a, "outputs"_a, "sigma"_a = 0.5);
  auto bayesian = def_layer(
      layers, "BayesianLinear", "A layer that draws its weights from a normal posterior.",
      +[](Collection model, Name own, Size inputs, Size outputs, float prior) {
        return nn::BayesianLinear(model, own, inputs, outputs, {prior});
      },
      "inputs"_a, "outputs"_a, "prior_stddev"_a = 1.0);
  def(
      bayesian, "kl", [](const nn::BayesianLinear& layer) { return layer.kl(graph()); },
      "The divergence from the prior, to add to the loss.");
  auto embedding = def_layer(
      layers, "Embedding", "A table of vectors.",
      +[](Collection model, Name own, Size count, Size size, Init weights) {
        return weights != nullptr ? nn::Embedding(model, own, count, size, *weights)
                                  : nn::Embedding(model, own, count, size);
      },
      "count"_a, "size"_a, weight_init());
  embedding.def_prop_ro(
      "weight", [](const nn::Embedding& layer) { return PyLookupParameters(layer.weight); });
  def(
      embedding, "__call__",
      [](const nn::Embedding& layer, const IndexArgument& ids) {
        return ids.pass_to([&](const auto& i) { return layer(graph(), i); });
      },
      "ids"_a, "A sequence (size, positions) for a list of ids, or a minibatch for several lists.");
}

void bind_attention_layers(nb::module_& layers) {
  auto attention = def_layer(
      layers, "MultiheadAttention", "Attention with its four projections.",
      +[](Collection model, Name own, Size width, Size heads, float rate, Flag causal,
          Init weights) {
        return nn::MultiheadAttention(
            model, own, width, heads,
            with_inits(nn::MultiheadAttentionOptions{rate, causal}, weights, nullptr));
      },
      "width"_a, "heads"_a, "dropout"_a = 0.0, "causal"_a = false, weight_init());
  def(
      attention, "__call__",
      [](const nn::MultiheadAttention& layer, X queries, nb::handle keys, nb::handle values,
         nb::handle mask) {
        if (keys.is_none() && values.is_none()) return layer(queries, optional_expression(mask));
        return layer(queries, to_expression(keys), to_expression(values),
                     optional_expression(mask));
      },
      "queries"_a, "keys"_a = nb::none(), "values"_a = nb::none(), "mask"_a = nb::none(),
      "Attends to the keys and values, or else to the queries. The mask is added to the scores.");
  auto encoder = def_layer(
      layers, "TransformerEncoderLayer", "Self-attention and a feedforward net.",
      +[](Collection model, Name own, Size width, Size heads, Size feedforward, float rate,
          Name activation, Flag norm_first, Flag causal, float epsilon, Init weights) {
        if (activation != "relu" && activation != "gelu")
          throw nb::value_error("the activation must be 'relu' or 'gelu'");
        const nn::TransformerOptions options{rate, activation == "relu" ? rectify : gelu,
                                             norm_first, causal, epsilon};
        return nn::TransformerEncoderLayer(model, own, width, heads, feedforward,
                                           with_inits(options, weights, nullptr));
      },
      "width"_a, "heads"_a, "feedforward"_a, "dropout"_a = 0.1, "activation"_a = "relu",
      "norm_first"_a = false, "causal"_a = false, "eps"_a = 1e-5, weight_init());
  def(
      encoder, "__call__",
      [](const nn::TransformerEncoderLayer& layer, X x, nb::handle mask) {
        return layer(x, optional_expression(mask));
      },
      "x"_a, "mask"_a = nb::none(),
      "Applies the layer. The mask is added to the scores of its attention.");
}

void bind_norms(nb::module_& layers) {
  def_layer(
      layers, "LayerNorm", "Standardises each column.",
      +[](Collection model, Name own, Size features, float epsilon) {
        return nn::LayerNorm(model, own, features, {epsilon});
      },
      "features"_a, "eps"_a = 1e-5);
  def_layer(
      layers, "RMSNorm", "Divides each column by its root mean square.",
      +[](Collection model, Name own, Size features, float epsilon) {
        return nn::RMSNorm(model, own, features, epsilon);
      },
      "features"_a, "eps"_a = 0x1p-23);
  def_batch_norm<nn::BatchNorm1d>(layers, "BatchNorm1d", "Batch norm of vectors or sequences.");
  def_batch_norm<nn::BatchNorm2d>(layers, "BatchNorm2d", "Batch norm of images.");
  def_layer(
      layers, "Normalizer",
      "Standardises observations by the statistics that an ESTrainer gathers.",
      +[](Collection model, Name own, Size size) { return nn::Normalizer(model, own, size); },
      "size"_a);
}

}  // namespace

void bind_layers(nb::module_& layers) {
  nb::class_<nn::Module>(layers, "Module",
                         "A layer, whose weights have PyTorch's names and layouts.")
      .def_prop_ro(
          "parameters", [](const nn::Module& layer) { return layer.parameters; },
          "The layer's own collection.")
      .def("__repr__", [](nb::pointer_and_handle<nn::Module> layer) {
        return nb::str("<{} {} of {} weights>")
            .format(layer.h.type().attr("__name__"), layer.p->parameters.get_fullname(),
                    layer.p->parameters.parameter_count());
      });
  bind_linear_layers(layers);
  def_convolution<nn::Conv1d, Size>(layers, "Conv1d", "A convolution of (channels, positions).");
  def_convolution<nn::Conv2d, Size2d>(layers, "Conv2d",
                                      "A convolution of (rows, columns, channels).");
  def_convolution<nn::ConvTranspose2d, Size2d>(layers, "ConvTranspose2d",
                                               "The transpose of Conv2d.");
  bind_norms(layers);
  def_recurrent<nn::LSTM>(layers, "LSTM", "An LSTM over (features, positions).");
  def_recurrent<nn::GRU>(layers, "GRU", "A GRU over (features, positions).");
  bind_attention_layers(layers);

  nb::class_<nn::Dropout> dropout(layers, "Dropout", "Dropout, while the graph is for training.");
  dropout.def(nb::init<float>(), "p"_a = 0.5)
      .def_ro("p", &nn::Dropout::p)
      .def("__repr__", repr_of_fields);
  def(dropout, "__call__", &nn::Dropout::operator(), "x"_a, "Applies the layer.");
  def(layers, "flatten", nn::flatten, "x"_a, "An image as a vector, in PyTorch's order.");
  def(layers, "unflatten", nn::unflatten, "x"_a, "shape"_a,
      "A vector in PyTorch's order as an image.");
}

}  // namespace dynet::python
