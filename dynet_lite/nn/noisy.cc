#include "dynet_lite/nn/noisy.h"

#include "dynet_lite/nn/support.h"
#include "dynet_lite/ops/comparisons.h"

namespace dynet::nn {

using namespace detail;

namespace {

/// sign(e) sqrt(|e|), for standard normal e.
Expression noise_factor(const Expression& like, unsigned size) {
  const Expression e = random_normal(*like.pg, {size}, 0, 1, like.device());
  return cmult(where(e < 0.F, -1.F, 1.F), sqrt(abs(e)));
}

/// Its settings name its argument, so a graph can find its node again.
struct MapOnceOp final : MapOp {
  MapOnceOp(const Functor* functor, NodeIdentity /*argument*/) : MapOp(functor) {}
};

/// softplus(rho), as one node for all the draws of a graph and its divergence.
Expression stddev_of(ComputationGraph& graph, const Parameter& rho) {
  const Expression x = parameter(graph, rho);
  Tape& tape = graph.workspace().tape;
  const Recipe<MapOnceOp, const Functor*, NodeIdentity> recipe(&functor_of<math::Softplus>(),
                                                               identity_of(x));
  const Op& op = tape.table.find(recipe.words(), prepare_node(x));
  if (tape.first_with(op) == tape.size())
    tape.remember(append_node(graph, op, nullptr, "softplus").i, nullptr);
  return {&graph, tape.first_with(op)};
}

}  // namespace

NoisyLinear::NoisyLinear(ParameterCollection& model, const std::string& name, unsigned inputs,
                         unsigned outputs, const NoisyLinearOptions& options)
    : Module(model, name) {
  const ParameterInitUniform usual = uniform_for(inputs);
  const ParameterInitConst sigma(options.sigma / std::sqrt(static_cast<float>(inputs)));
  const Dim dim({outputs, inputs});
  weight_mu = parameters.add_parameters(dim, options.weight_init.or_else(usual), "weight_mu");
  weight_sigma = parameters.add_parameters(dim, sigma, "weight_sigma");
  bias_mu = parameters.add_parameters({outputs}, options.bias_init.or_else(usual), "bias_mu");
  bias_sigma = parameters.add_parameters({outputs}, sigma, "bias_sigma");
}

Expression NoisyLinear::operator()(const Expression& x) const {
  return compose(Arguments(x, "NoisyLinear"), [&] {
    const Expression mean = affine_by(weight_mu, bias_mu, x);
    if (!x.pg->is_training()) return mean;
    const Expression scaled = cmult(x, noise_factor(x, x.dim().rows()));
    const Expression spread = affine_by(weight_sigma, bias_sigma, scaled);
    return mean + cmult(spread, noise_factor(x, mean.dim().rows()));
  });
}

BayesianLinear::BayesianLinear(ParameterCollection& model, const std::string& name, unsigned inputs,
                               unsigned outputs, const BayesianLinearOptions& options)
    : Module(model, name), prior_stddev(options.prior_stddev) {
  require(prior_stddev > 0, "BayesianLinear: prior_stddev is ", prior_stddev, "; give more than 0");
  const ParameterInitUniform usual = uniform_for(inputs);
  const ParameterInitConst narrow(-5);
  const ParameterInit& rho = options.rho_init.or_else(narrow);
  const Dim dim({outputs, inputs});
  weight_mu = parameters.add_parameters(dim, options.weight_init.or_else(usual), "weight_mu");
  weight_rho = parameters.add_parameters(dim, rho, "weight_rho");
  bias_mu = parameters.add_parameters({outputs}, options.bias_init.or_else(usual), "bias_mu");
  bias_rho = parameters.add_parameters({outputs}, rho, "bias_rho");
}

Expression BayesianLinear::operator()(const Expression& x) const {
  return compose(Arguments(x, "BayesianLinear"), [&] {
    const auto drawn = [&](const Parameter& mu, const Parameter& rho) {
      return reparameterized_normal(parameter(*x.pg, mu), stddev_of(*x.pg, rho));
    };
    const Expression weight = drawn(weight_mu, weight_rho);
    return affine_transform({drawn(bias_mu, bias_rho), weight, x});
  });
}

Expression BayesianLinear::kl(ComputationGraph& cg) const {
  const auto divergence = [&](const Parameter& mu, const Parameter& rho) {
    const Expression stddev = stddev_of(cg, rho);
    const float weight = 0.5F / (prior_stddev * prior_stddev);
    const auto count = static_cast<float>(mu.dim().size());
    const Expression of_means = weight * squared_norm(parameter(cg, mu));
    return of_means + sum_elems(weight * square(stddev) - log(stddev)) +
           count * (std::log(prior_stddev) - 0.5F);
  };
  const auto build = [&] {
    const Expression of_weights = divergence(weight_mu, weight_rho);
    return of_weights + divergence(bias_mu, bias_rho);
  };
  return compose(cg, build, "BayesianLinear::kl");
}

}  // namespace dynet::nn
