#pragma once

// Random nodes. Their bits are the same on every device and for any number of threads. forward()
// draws afresh; incremental_forward(), backward() and check_grad() keep what was drawn.

#include <cstdint>
#include <initializer_list>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/graph/graph.h"

namespace dynet {

/// A random node's own seed. The node then ignores the global seed, and gives the same noise at
/// every forward; pass the step's number as `stream` for new noise in each graph.
struct NoiseSeed {
  explicit NoiseSeed(uint64_t seed_value, uint64_t stream_number = 0)
      : seed(seed_value), stream(stream_number) {}

  uint64_t seed;
  uint64_t stream;
};

/// The shape of a random node: a Dim, the shape of another expression, or a pointer to a Dim that
/// is read at each forward. The nodes after it follow a change of shape, or throw if they cannot.
class NoiseShape {
 public:
  NoiseShape(const Dim& dim) : dim_(dim) {}
  NoiseShape(std::initializer_list<unsigned> axes, unsigned batch = 1) : dim_(axes, batch) {}
  NoiseShape(const std::vector<long>& axes, unsigned batch = 1) : dim_(axes, batch) {}
  NoiseShape(const Expression& like) : like_(like), source_(Source::kExpression) {}
  NoiseShape(const Dim* bound) : bound_(bound), source_(Source::kPointer) {}

  /// A node of this shape on that device; for null, where the expression is or else on the default
  /// one. Errors begin with `name`.
  Expression in(const char* name, ComputationGraph& g, Device* device) const;

 private:
  enum class Source { kDim, kExpression, kPointer };

  Dim dim_;
  Expression like_;
  const Dim* bound_ = nullptr;
  Source source_ = Source::kDim;
};

/// Normal noise, with a standard deviation (not a variance).
Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean = 0.F,
                         float stddev = 1.F, Device* device = default_device);
Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean, float stddev,
                         NoiseSeed seed);
/// The part of a normal distribution that lies within two `stddev` of the mean.
Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean = 0.F,
                                   float stddev = 1.F, Device* device = default_device);
Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean,
                                   float stddev, NoiseSeed seed);
/// `scale` with probability p, else 0.
Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale = 1.F,
                            Device* device = default_device);
Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale,
                            NoiseSeed seed);
/// Uniform noise from `left` to below `right`.
Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          Device* device = default_device);
Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          NoiseSeed seed);
/// Gumbel noise with the mode `mu` and the scale `beta`.
Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu = 0.F, real beta = 1.F,
                         Device* device = default_device);
Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu, real beta,
                         NoiseSeed seed);

/// x plus normal noise.
Expression noise(const Expression& x, real stddev);
Expression noise(const Expression& x, real stddev, NoiseSeed seed);

/// Each element is 0 with probability p, and else divided by 1 - p.
Expression dropout(const Expression& x, real p);
Expression dropout(const Expression& x, real p, NoiseSeed seed);
/// Likewise, with one draw for all the elements along an axis.
Expression dropout_dim(const Expression& x, unsigned axis, real p);
Expression dropout_dim(const Expression& x, unsigned axis, real p, NoiseSeed seed);
/// With one draw for each example.
Expression dropout_batch(const Expression& x, real p);
Expression dropout_batch(const Expression& x, real p, NoiseSeed seed);
/// With one draw in all.
Expression block_dropout(const Expression& x, real p);
Expression block_dropout(const Expression& x, real p, NoiseSeed seed);

/// mean + stddev * e for standard normal noise e, so that the gradient reaches both. They
/// broadcast, and each element of the result has its own draw.
Expression reparameterized_normal(const Expression& mean, const Expression& stddev);
Expression reparameterized_normal(const Expression& mean, const Expression& stddev, NoiseSeed seed);

/// For each column, a one-hot draw from softmax(logits). It has no gradient. A column that makes
/// no distribution, because it holds NaN or +inf or is all -inf, gives NaN.
Expression random_categorical(const Expression& logits);
Expression random_categorical(const Expression& logits, NoiseSeed seed);
/// softmax((logits + Gumbel noise) / temperature): a smooth stand-in for such a draw.
Expression gumbel_softmax(const Expression& logits, real temperature = 1.F);
Expression gumbel_softmax(const Expression& logits, real temperature, NoiseSeed seed);
/// The one-hot draw, with the gradient of the smooth one.
Expression straight_through_gumbel_softmax(const Expression& logits, real temperature = 1.F);
Expression straight_through_gumbel_softmax(const Expression& logits, real temperature,
                                           NoiseSeed seed);

}  // namespace dynet
