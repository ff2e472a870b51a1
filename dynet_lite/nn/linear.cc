#include "dynet_lite/nn/linear.h"

#include "dynet_lite/nn/support.h"

namespace dynet::nn {

using namespace detail;

Linear::Linear(ParameterCollection& model, const std::string& name, unsigned inputs,
               unsigned outputs, const LinearOptions& options)
    : Module(model, name) {
  const ParameterInitUniform usual = uniform_for(inputs);
  weight =
      parameters.add_parameters({outputs, inputs}, options.weight_init.or_else(usual), "weight");
  if (options.bias)
    bias = parameters.add_parameters({outputs}, options.bias_init.or_else(usual), "bias");
}

Expression Linear::operator()(const Expression& x) const {
  return compose(Arguments(x, "Linear"), [&] {
    const Dim dim = x.dim().single_batch();
    if (dim.nd <= 2) return affine_by(weight, bias, x);
    const Expression y = affine_by(weight, bias, regroup(x, {dim.rows(), dim.size() / dim.rows()}));
    return regroup(y, with_extent(dim, 0, y.dim().rows()));
  });
}

Embedding::Embedding(ParameterCollection& model, const std::string& name, unsigned count,
                     unsigned size, const ParameterInit& init)
    : Module(model, name),
      weight(parameters.add_lookup_parameters(count, {size}, init, "weight")) {}

Expression Embedding::operator()(ComputationGraph& cg, const Indices& ids) const {
  const auto build = [&] {
    const auto count = static_cast<unsigned>(weight.get_storage().values.size());
    return lookup(cg, weight, add_indices(cg, ids, count, IndexShape::kList));
  };
  return compose(cg, build, "Embedding");
}

Expression Dropout::operator()(const Expression& x) const { return p == 0 ? x : dropout(x, p); }

}  // namespace dynet::nn
