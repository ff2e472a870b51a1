#include "dynet_lite/ops/random.h"

#include <cmath>
#include <limits>

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/random.h"
#include "dynet_lite/nodes/steps.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

namespace {

using Use = NoiseOp::Use;
using Seed = std::optional<NoiseSeed>;

Expression add_noise(const Expression& x, const Distribution& distribution, Use use,
                     const Seed& seed, AxisSet tied = 0) {
  return add<NoiseOp>({x, add_draw(*x.pg, distribution, seed)}, use, tied);
}

Expression draw(ComputationGraph& g, const NoiseShape& d, const Distribution& distribution,
                const NoiseOrigin& origin, const char* function = DYNET_CALLER) {
  const auto build = [&] {
    return add_noise(d.in(g, origin.device), distribution, Use::kAlone, origin.seed);
  };
  return compose(g, build, function);
}

Expression drop_together(const Expression& x, real p, AxisSet tied, const Seed& seed) {
  return cmult(x, add_noise(x, dropout_mask(*x.pg, p), Use::kAlone, seed, tied));
}

/// A column that is all -inf has nothing to draw.
Expression one_hot_drawn(const Expression& scores) {
  return one_hot_largest(scores, std::numeric_limits<float>::lowest());
}

void check_temperature(real temperature) {
  check(temperature > 0 && std::isfinite(temperature), "the temperature is ", temperature,
        "; give a finite one above 0");
}

const Op& follow_shape(OpTable& table, const Op& leaf, const void* source) {
  return table.find_leaf<ShapeOp>(*static_cast<const Dim*>(source), leaf.device);
}

}  // namespace

Expression detail::add_draw(ComputationGraph& graph, const Distribution& distribution,
                            const Seed& seed) {
  distribution.validate();
  const NoiseKey key = seed ? NoiseKey{seed->seed, seed->stream} : NoiseKey{};
  const DrawOp::Source source{{key, distribution}, seed.has_value()};
  const Expression common = add_leaf<DrawOp>(graph, keep<DrawOp::Source>(graph, {&source, 1}));
  const Perturbation* perturbation = graph.workspace().settings.perturbation;
  const bool by_member = perturbation != nullptr && perturbation->independent_noise;
  Expression draw = by_member ? add<MemberDrawsOp>(common) : common;
  for (const NodeId counter : graph.workspace().loop_counters)
    draw = add<StepDrawOp>({draw, {&graph, counter}});
  return draw;
}

Distribution detail::dropout_mask(const ComputationGraph& graph, float p) {
  Distribution::bernoulli(p, 0.F).validate();
  if (!graph.is_training()) p = 0;
  return Distribution::bernoulli(1 - p, p < 1 ? 1 / (1 - p) : 0.F);
}

// The logits are normalised first, since far from 0 they would swallow the noise.
Expression detail::with_gumbel_noise(const Expression& logits, const Seed& seed) {
  return add_noise(log_softmax(logits), Distribution::gumbel(0.F, 1.F), Use::kAdded, seed);
}

Expression NoiseShape::in(ComputationGraph& g, Device* device) const {
  if (source_ == Source::kExpression) {
    check(&graph_of(like_) == &g,
          "the shape comes from another graph; use an Expression of this one");
    return device != nullptr ? to_device(like_, device) : like_;
  }
  device = &device_or_default(device);
  if (source_ == Source::kDim) return add_leaf<ShapeOp>(g, nullptr, dim_, device);
  check(bound_ != nullptr, "the pointer to the shape is null");
  const Expression leaf = add_leaf<ShapeOp>(g, bound_, *bound_, device);
  g.workspace().tape.watch(leaf.i, follow_shape);
  return leaf;
}

Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean, float stddev,
                         const NoiseOrigin& origin) {
  return draw(g, d, Distribution::normal(mean, stddev), origin);
}

Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean,
                                   float stddev, const NoiseOrigin& origin) {
  return draw(g, d, Distribution::truncated_normal(mean, stddev), origin);
}

Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale,
                            const NoiseOrigin& origin) {
  return draw(g, d, Distribution::bernoulli(p, scale), origin);
}

Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          const NoiseOrigin& origin) {
  return draw(g, d, Distribution::uniform(left, right), origin);
}

Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu, real beta,
                         const NoiseOrigin& origin) {
  return draw(g, d, Distribution::gumbel(mu, beta), origin);
}

Expression noise(const Expression& x, real stddev, const Seed& seed) {
  return compose(
      x, [&] { return add_noise(x, Distribution::normal(0.F, stddev), Use::kAdded, seed); });
}

Expression dropout(const Expression& x, real p, const Seed& seed) {
  return compose(x, [&] {
    const Distribution mask = dropout_mask(*x.pg, p);
    return x.pg->is_training() ? add_noise(x, mask, Use::kMultiplied, seed) : x;
  });
}

Expression dropout_dim(const Expression& x, unsigned axis, real p, const Seed& seed) {
  return compose(x, [&] { return drop_together(x, p, axis_set(x, {axis}, false), seed); });
}

Expression dropout_batch(const Expression& x, real p, const Seed& seed) {
  return compose(x, [&] { return drop_together(x, p, kAllButBatch, seed); });
}

Expression block_dropout(const Expression& x, real p, const Seed& seed) {
  return compose(x, [&] { return drop_together(x, p, kAllButBatch | kBatchOnly, seed); });
}

Expression reparameterized_normal(const Expression& mean, const Expression& stddev,
                                  const Seed& seed) {
  return compose(mean, [&] {
    const Expression shape = joint_shape(mean, stddev);
    return mean +
           cmult(stddev, add_noise(shape, Distribution::normal(0.F, 1.F), Use::kStored, seed));
  });
}

Expression random_categorical(const Expression& logits, const Seed& seed) {
  return compose(logits, [&] { return one_hot_drawn(with_gumbel_noise(logits, seed)); });
}

Expression gumbel_softmax(const Expression& logits, real temperature, const Seed& seed) {
  return compose(logits, [&] {
    check_temperature(temperature);
    return softmax(with_gumbel_noise(logits, seed) / temperature);
  });
}

Expression straight_through_gumbel_softmax(const Expression& logits, real temperature,
                                           const Seed& seed) {
  return compose(logits, [&] {
    check_temperature(temperature);
    const Expression scores = with_gumbel_noise(logits, seed);
    const Expression soft = softmax(scores / temperature);
    return map<math::StraightThrough>({one_hot_drawn(scores), soft});
  });
}

}  // namespace dynet
