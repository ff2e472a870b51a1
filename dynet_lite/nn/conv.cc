#include "dynet_lite/nn/conv.h"

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/nn/support.h"

namespace dynet {

using namespace detail;

namespace {

/// Has another initializer fill {kernel...,b,a}, and stores that as {a,b,kernel...}.
class TurnedFilter final : public ParameterInit {
 public:
  TurnedFilter(const ParameterInit& init, const Dim& kernel) : init_(init), kernel_(kernel) {}

  void initialize_params(Tensor& values) const override {
    Dim dim = kernel_;
    dim.add_dim(values.d[1]);
    dim.add_dim(values.d[0]);
    Tensor filter(dim, values.v, values.device, values.mem_pool);
    init_.initialize_params(filter);
    const std::vector<float> given = as_vector(filter);
    const size_t taps = kernel_.size();
    std::vector<float> stored(given.size());
    for (size_t n = 0; n < stored.size(); ++n) {
      const size_t a = n % values.d[0];
      const size_t b = n / values.d[0] % values.d[1];
      stored[n] = given[(a * values.d[1] + b) * taps + n / values.d[0] / values.d[1]];
    }
    TensorTools::set_elements(values, stored);
  }

 private:
  const ParameterInit& init_;
  Dim kernel_;
};

Expression swap_first_axes(const Expression& x) {
  check(x.dim().nd <= 3, x.dim(),
        " is neither an image nor a sequence; give it at most three axes");
  return x.dim().nd == 3 ? transpose(x, {1, 0, 2}) : transpose(x);
}

}  // namespace

ConvolutionLayer::ConvolutionLayer(ParameterCollection& model, const std::string& name,
                                   unsigned inputs, unsigned outputs, const Dim& kernel,
                                   bool transposed, const nn::ConvOptions& settings)
    : Module(model, name),
      options{settings.stride, settings.padding, settings.dilation, settings.groups,
              settings.output_padding} {
  const unsigned groups = settings.groups;
  require(groups > 0 && inputs % groups == 0 && outputs % groups == 0, name, ": ", inputs,
          " inputs and ", outputs, " outputs do not split into ", groups,
          " groups; use a divisor of both");
  Dim dim = transposed ? Dim({inputs, outputs / groups}) : Dim({outputs, inputs / groups});
  for (unsigned axis = 0; axis < kernel.nd; ++axis) dim.add_dim(kernel[axis]);
  const ParameterInitUniform usual = uniform_for(size_t{dim[1]} * kernel.size());
  const TurnedFilter init(settings.weight_init.or_else(usual), kernel);
  weight = parameters.add_parameters(dim, init, "weight");
  weight.get_storage().is_pytorch_filter = true;
  if (settings.bias)
    bias = parameters.add_parameters({outputs}, settings.bias_init.or_else(usual), "bias");
}

Expression ConvolutionLayer::filter(ComputationGraph& graph) const {
  const Expression stored = parameter(graph, weight);
  return stored.dim().nd == 3 ? transpose(stored, {2, 1, 0}) : transpose(stored, {2, 3, 1, 0});
}

Expression ConvolutionLayer::with_bias(const Expression& y, unsigned axis) const {
  return bias.p ? y + along_axis(parameter(*y.pg, bias), y, axis) : y;
}

Expression nn::Conv1d::operator()(const Expression& x) const {
  return compose(Arguments(x, "Conv1d"),
                 [&] { return with_bias(conv1d(x, filter(*x.pg), options), 0); });
}

Expression nn::Conv2d::operator()(const Expression& x) const {
  return compose(Arguments(x, "Conv2d"), [&] {
    const Expression taps = filter(*x.pg);
    return bias.p ? nn::conv2d(x, taps, parameter(*x.pg, bias), options)
                  : nn::conv2d(x, taps, options);
  });
}

Expression nn::ConvTranspose2d::operator()(const Expression& x) const {
  return compose(Arguments(x, "ConvTranspose2d"),
                 [&] { return with_bias(conv_transpose2d(x, filter(*x.pg), options), 2); });
}

Expression nn::flatten(const Expression& x) {
  return compose(x, [&] { return regroup(swap_first_axes(x), {x.dim().batch_size()}); });
}

Expression nn::unflatten(const Expression& x, const Dim& shape) {
  return compose(x, [&] {
    check(x.dim().batch_size() == shape.size(), x.dim(), " does not have the size of ", shape,
          "; give the shape of one example");
    return swap_first_axes(regroup(x, with_extent(with_extent(shape, 0, shape[1]), 1, shape[0])));
  });
}

}  // namespace dynet
