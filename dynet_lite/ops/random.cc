#include "dynet_lite/ops/random.h"

#include <cmath>
#include <limits>

#include "dynet_lite/nodes/perturbed.h"
#include "dynet_lite/nodes/random.h"
#include "dynet_lite/nodes/softmax.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/inputs.h"
#include "dynet_lite/ops/softmax.h"

namespace dynet {

using namespace detail;

namespace {

using Use = NoiseOp::Use;

Expression add_noise(const char* name, const Expression& x, Distribution distribution, Use use,
                     const NoiseSeed* seed, AxisSet tied = 0) {
  // Before the key is added, so that a refused node does not shift the noise of later ones.
  distribution.validate(name);
  return add<NoiseOp>(name, {x, add_key(name, graph_of(name, x), seed)}, distribution, use, tied);
}

Expression draw(const char* name, ComputationGraph& g, const NoiseShape& d,
                Distribution distribution, const NoiseSeed* seed, Device* device = nullptr) {
  return add_noise(name, d.in(name, g, device), distribution, Use::kAlone, seed);
}

Expression drop(const char* name, const Expression& x, real p, AxisSet tied,
                const NoiseSeed* seed) {
  const Distribution mask = dropout_mask(name, p);
  if (tied == 0) return add_noise(name, x, mask, Use::kMultiplied, seed);
  return map(name, "cmult", x, add_noise(name, x, mask, Use::kAlone, seed, tied));
}

AxisSet dropout_axis(const Expression& x, unsigned axis) {
  check_axis("dropout_dim", dim_of("dropout_dim", x), axis);
  return 1U << axis;
}

Expression reparameterize(const Expression& mean, const Expression& stddev, const NoiseSeed* seed) {
  const char* name = "reparameterized_normal";
  const Expression shape = map(name, "add", mean, stddev);
  return mean +
         cmult(stddev, add_noise(name, shape, Distribution::normal(0.F, 1.F), Use::kAlone, seed));
}

/// The largest of each column is a draw from softmax(logits). They are normalised first, since far
/// from 0 they would swallow the noise.
Expression add_gumbel(const char* name, const Expression& logits, const NoiseSeed* seed) {
  const Expression log_p = add<SoftmaxOp>(name, {logits}, SoftmaxKind::kLogProbabilities);
  return add_noise(name, log_p, Distribution::gumbel(0.F, 1.F), Use::kAdded, seed);
}

/// A column that is all -inf has nothing to draw.
Expression mark_drawn(const char* name, const Expression& scores) {
  return mark_largest(name, scores, std::numeric_limits<float>::lowest());
}

Expression categorical(const Expression& logits, const NoiseSeed* seed) {
  return mark_drawn("random_categorical", add_gumbel("random_categorical", logits, seed));
}

Expression relaxed_draw(const Expression& logits, real temperature, bool hard,
                        const NoiseSeed* seed) {
  const char* name = hard ? "straight_through_gumbel_softmax" : "gumbel_softmax";
  require(temperature > 0 && std::isfinite(temperature), name, ": the temperature is ", temperature,
          "; give a finite one above 0");
  const Expression scores = add_gumbel(name, logits, seed);
  const Expression soft = softmax(scores / temperature);
  return hard ? map(name, "stand_in", mark_drawn(name, scores), soft) : soft;
}

const Op& bound_shape(OpTable& table, const char* name, const void* source, Device* device) {
  return find_leaf<ShapeOp>(table, name, *static_cast<const Dim*>(source), device);
}

}  // namespace

Expression detail::add_key(const char* name, ComputationGraph& g, const NoiseSeed* seed) {
  const NoiseKey own = seed != nullptr ? NoiseKey{seed->seed, seed->stream} : NoiseKey{};
  const Expression key =
      add_leaf<KeyOp>(name, g, seed != nullptr ? keep<NoiseKey>(g, {&own, 1}) : nullptr);
  const Perturbation* perturbation = g.workspace().perturbation;
  return perturbation != nullptr && perturbation->independent_noise ? add<MemberKeysOp>(name, {key})
                                                                    : key;
}

Distribution detail::dropout_mask(const char* name, float p) {
  Distribution::bernoulli(p, 0.F).validate(name);
  return Distribution::bernoulli(1 - p, p < 1 ? 1 / (1 - p) : 0.F);
}

Expression NoiseShape::in(const char* name, ComputationGraph& g, Device* device) const {
  if (source_ == Source::kExpression) {
    require(&graph_of(name, like_) == &g, name,
            ": the shape comes from another graph; use an Expression of this one");
    return device != nullptr ? to_device(like_, device) : like_;
  }
  device = &device_or_default(device);
  if (source_ == Source::kDim) return add_leaf<ShapeOp>(name, g, nullptr, dim_, device);
  require(bound_ != nullptr, name, ": the pointer to the shape is null");
  Tape& tape = g.workspace().tape;
  const Expression leaf = add_leaf(g, bound_shape(tape.table, name, bound_, device), bound_);
  tape.watch(leaf.i, [](OpTable& table, const Op& op, const void* now) -> const Op& {
    return bound_shape(table, op.name, now, op.device);
  });
  return leaf;
}

Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean, float stddev,
                         Device* device) {
  return draw("random_normal", g, d, Distribution::normal(mean, stddev), nullptr, device);
}
Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean, float stddev,
                         NoiseSeed seed) {
  return draw("random_normal", g, d, Distribution::normal(mean, stddev), &seed);
}

Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean,
                                   float stddev, Device* device) {
  return draw("random_truncated_normal", g, d, Distribution::truncated_normal(mean, stddev),
              nullptr, device);
}
Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean,
                                   float stddev, NoiseSeed seed) {
  return draw("random_truncated_normal", g, d, Distribution::truncated_normal(mean, stddev), &seed);
}

Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale,
                            Device* device) {
  return draw("random_bernoulli", g, d, Distribution::bernoulli(p, scale), nullptr, device);
}
Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale,
                            NoiseSeed seed) {
  return draw("random_bernoulli", g, d, Distribution::bernoulli(p, scale), &seed);
}

Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          Device* device) {
  return draw("random_uniform", g, d, Distribution::uniform(left, right), nullptr, device);
}
Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          NoiseSeed seed) {
  return draw("random_uniform", g, d, Distribution::uniform(left, right), &seed);
}

Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu, real beta,
                         Device* device) {
  return draw("random_gumbel", g, d, Distribution::gumbel(mu, beta), nullptr, device);
}
Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu, real beta,
                         NoiseSeed seed) {
  return draw("random_gumbel", g, d, Distribution::gumbel(mu, beta), &seed);
}

Expression noise(const Expression& x, real stddev) {
  return add_noise("noise", x, Distribution::normal(0.F, stddev), Use::kAdded, nullptr);
}
Expression noise(const Expression& x, real stddev, NoiseSeed seed) {
  return add_noise("noise", x, Distribution::normal(0.F, stddev), Use::kAdded, &seed);
}

Expression dropout(const Expression& x, real p) { return drop("dropout", x, p, 0, nullptr); }
Expression dropout(const Expression& x, real p, NoiseSeed seed) {
  return drop("dropout", x, p, 0, &seed);
}

Expression dropout_dim(const Expression& x, unsigned axis, real p) {
  return drop("dropout_dim", x, p, dropout_axis(x, axis), nullptr);
}
Expression dropout_dim(const Expression& x, unsigned axis, real p, NoiseSeed seed) {
  return drop("dropout_dim", x, p, dropout_axis(x, axis), &seed);
}

Expression dropout_batch(const Expression& x, real p) {
  return drop("dropout_batch", x, p, kAllButBatch, nullptr);
}
Expression dropout_batch(const Expression& x, real p, NoiseSeed seed) {
  return drop("dropout_batch", x, p, kAllButBatch, &seed);
}

Expression block_dropout(const Expression& x, real p) {
  return drop("block_dropout", x, p, kAllButBatch | kBatchOnly, nullptr);
}
Expression block_dropout(const Expression& x, real p, NoiseSeed seed) {
  return drop("block_dropout", x, p, kAllButBatch | kBatchOnly, &seed);
}

Expression reparameterized_normal(const Expression& mean, const Expression& stddev) {
  return reparameterize(mean, stddev, nullptr);
}
Expression reparameterized_normal(const Expression& mean, const Expression& stddev,
                                  NoiseSeed seed) {
  return reparameterize(mean, stddev, &seed);
}

Expression random_categorical(const Expression& logits) { return categorical(logits, nullptr); }
Expression random_categorical(const Expression& logits, NoiseSeed seed) {
  return categorical(logits, &seed);
}

Expression gumbel_softmax(const Expression& logits, real temperature) {
  return relaxed_draw(logits, temperature, false, nullptr);
}
Expression gumbel_softmax(const Expression& logits, real temperature, NoiseSeed seed) {
  return relaxed_draw(logits, temperature, false, &seed);
}
Expression straight_through_gumbel_softmax(const Expression& logits, real temperature) {
  return relaxed_draw(logits, temperature, true, nullptr);
}
Expression straight_through_gumbel_softmax(const Expression& logits, real temperature,
                                           NoiseSeed seed) {
  return relaxed_draw(logits, temperature, true, &seed);
}

}  // namespace dynet
