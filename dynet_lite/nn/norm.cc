#include "dynet_lite/nn/norm.h"

#include "dynet_lite/nn/support.h"
#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/nodes/statistics.h"
#include "dynet_lite/ops/normalization.h"

namespace dynet {

using namespace detail;

namespace {

Parameter add_vector(ParameterCollection& model, const char* name, unsigned size, float usual,
                     const Initializer& init = {}) {
  return model.add_parameters({size}, init.or_else(ParameterInitConst(usual)), name);
}

/// The latest node that reads or moves a statistic, or else a stand-in.
Expression last_use(ComputationGraph& graph, const Parameter& statistic) {
  Tape& tape = graph.workspace().tape;
  for (NodeId node = tape.size(); node-- > 0;) {
    if (tape.op(node).parameter == &statistic.get_storage()) return {&graph, node};
  }
  const Expression stand_in = zeros(graph, {1}, statistic.get_storage().device);
  tape.remember(stand_in.i, statistic.p);
  return stand_in;
}

Expression read_statistic(ComputationGraph& graph, const Parameter& statistic) {
  ParameterStorageBase* storage = &statistic.get_storage();
  return add<ReadStatisticOp>(last_use(graph, statistic), storage, storage->id);
}

/// A zero, the computing of which moves the statistic towards the sample.
Expression track(const Parameter& statistic, const Expression& sample, float momentum) {
  ParameterStorageBase* storage = &statistic.get_storage();
  return add<RunningMeanOp>({last_use(*sample.pg, statistic), sample}, storage, storage->id,
                            momentum);
}

}  // namespace

nn::LayerNorm::LayerNorm(ParameterCollection& model, const std::string& name, unsigned features,
                         const NormOptions& options)
    : Module(model, name),
      weight(add_vector(parameters, "weight", features, 1, options.weight_init)),
      bias(add_vector(parameters, "bias", features, 0, options.bias_init)),
      epsilon(options.epsilon) {}

Expression nn::LayerNorm::operator()(const Expression& x) const {
  return compose(Arguments(x, "LayerNorm"), [&] {
    const Expression gain = parameter(*x.pg, weight);
    return layer_norm(x, gain, parameter(*x.pg, bias), 0, epsilon);
  });
}

nn::RMSNorm::RMSNorm(ParameterCollection& model, const std::string& name, unsigned features,
                     float eps, const ParameterInit& init)
    : Module(model, name),
      weight(parameters.add_parameters({features}, init, "weight")),
      epsilon(eps) {}

Expression nn::RMSNorm::operator()(const Expression& x) const {
  return compose(Arguments(x, "RMSNorm"),
                 [&] { return rms_norm(x, parameter(*x.pg, weight), 0, epsilon); });
}

BatchNormLayer::BatchNormLayer(ParameterCollection& model, const std::string& name,
                               unsigned channels, unsigned axis, const nn::NormOptions& options)
    : Module(model, name),
      weight(add_vector(parameters, "weight", channels, 1, options.weight_init)),
      bias(add_vector(parameters, "bias", channels, 0, options.bias_init)),
      running_mean(add_statistic(parameters, "running_mean", channels, 0)),
      running_var(add_statistic(parameters, "running_var", channels, 1)),
      epsilon(options.epsilon),
      momentum(options.momentum),
      axis_(axis) {}

Expression BatchNormLayer::operator()(const Expression& x) const {
  return compose(Arguments(x, "BatchNorm"), [&] {
    ComputationGraph& graph = *x.pg;
    const Expression gain = parameter(graph, weight);
    const Expression shift = parameter(graph, bias);
    const auto stored = [&](const Parameter& statistic) {
      return along_axis(read_statistic(graph, statistic), x, axis_);
    };
    if (!graph.is_training())
      return normalize_channels(x, {stored(running_mean), stored(running_var)}, gain, shift, axis_,
                                epsilon);

    const unsigned samples = x.dim().size() / x.dim()[axis_];
    check(samples > 1, x.dim(),
          " has one value a channel, and so no variance; give it a minibatch, ",
          "or call set_training(false)");
    check(momentum >= 0 && momentum <= 1, "the momentum is ", momentum, "; give 0 to 1");
    Moments moments = moments_of(x, all_but(x, axis_));
    if (graph.workspace().settings.perturbation == nullptr) {
      add<FixedShapeOp>(x, x.dim());
      const auto count = static_cast<float>(samples);
      const Expression unbiased = moments.variance * (count / (count - 1));
      moments.variance += track(running_mean, moments.mean, momentum);
      moments.variance += track(running_var, unbiased, momentum);
    }
    return normalize_channels(x, moments, gain, shift, axis_, epsilon);
  });
}

}  // namespace dynet
