#pragma once

// Random nodes. Their bits are the same on every device and for any number of threads. forward()
// draws afresh; incremental_forward(), backward() and check_grad() keep what was drawn.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/graph/graph.h"

namespace dynet {

/// A random node's own seed. The node then ignores the global seed, and gives the same noise at
/// every forward; pass the step's number as `stream` for new noise in each graph.
struct NoiseSeed {
  /// Each stream of a seed is independent of the others.
  explicit NoiseSeed(uint64_t seed_value, uint64_t stream_number = 0)
      : seed(seed_value), stream(stream_number) {}

  uint64_t seed;
  uint64_t stream;
};

/// The shape of a random node: a Dim, the shape of another expression, or a pointer to a Dim that
/// is read at each forward. The nodes after it follow a change of shape, or throw if they cannot.
class NoiseShape {
 public:
  /// A fixed shape.
  NoiseShape(const Dim& dim) : dim_(dim) {}
  /// A fixed shape, as in {3,4}.
  NoiseShape(std::initializer_list<unsigned> axes, unsigned batch = 1) : dim_(axes, batch) {}
  /// A fixed shape with those extents.
  NoiseShape(const std::vector<long>& axes, unsigned batch = 1) : dim_(axes, batch) {}
  /// The shape of another node.
  NoiseShape(const Expression& like) : like_(like), source_(Source::kExpression) {}
  /// A shape that is read at each forward, and must live until then.
  NoiseShape(const Dim* bound) : bound_(bound), source_(Source::kPointer) {}

  /// A node of this shape on that device; for null, where the expression is or else on the default
  /// one.
  Expression in(ComputationGraph& g, Device* device) const;

 private:
  enum class Source { kDim, kExpression, kPointer };

  Dim dim_;
  Expression like_;
  const Dim* bound_ = nullptr;
  Source source_ = Source::kDim;
};

namespace detail {

/// The last argument of a random node that has no other node for an argument: a Device*, a
/// NoiseSeed, or {seed, device}.
struct NoiseOrigin {
  NoiseOrigin(Device* where) : device(where) {}
  NoiseOrigin(NoiseSeed own, Device* where = nullptr) : seed(own), device(where) {}

  std::optional<NoiseSeed> seed;
  Device* device;
};

}  // namespace detail

/// Normal noise of the shape `d`, with a standard deviation (not a variance).
Expression random_normal(ComputationGraph& g, const NoiseShape& d, float mean = 0.F,
                         float stddev = 1.F, const detail::NoiseOrigin& origin = default_device);
/// Noise of the shape `d` from the part of a normal distribution within two `stddev` of its mean.
Expression random_truncated_normal(ComputationGraph& g, const NoiseShape& d, float mean = 0.F,
                                   float stddev = 1.F,
                                   const detail::NoiseOrigin& origin = default_device);
/// Noise of the shape `d` that is `scale` with probability p, and else 0.
Expression random_bernoulli(ComputationGraph& g, const NoiseShape& d, real p, real scale = 1.F,
                            const detail::NoiseOrigin& origin = default_device);
/// Uniform noise of the shape `d`, from `left` to below `right`.
Expression random_uniform(ComputationGraph& g, const NoiseShape& d, real left, real right,
                          const detail::NoiseOrigin& origin = default_device);
/// Gumbel noise of the shape `d`, with the mode `mu` and the scale `beta`.
Expression random_gumbel(ComputationGraph& g, const NoiseShape& d, real mu = 0.F, real beta = 1.F,
                         const detail::NoiseOrigin& origin = default_device);

/// x plus normal noise of its shape.
Expression noise(const Expression& x, real stddev, const std::optional<NoiseSeed>& seed = {});
/// Sets each element of x to 0 with probability p, and divides the others by 1 - p.
Expression dropout(const Expression& x, real p, const std::optional<NoiseSeed>& seed = {});
/// Dropout with probability p, with one draw for all the elements along an axis of x.
Expression dropout_dim(const Expression& x, unsigned axis, real p,
                       const std::optional<NoiseSeed>& seed = {});
/// Dropout with probability p, with one draw for all the elements of each example.
Expression dropout_batch(const Expression& x, real p, const std::optional<NoiseSeed>& seed = {});
/// Dropout with probability p, with one draw for the whole minibatch.
Expression block_dropout(const Expression& x, real p, const std::optional<NoiseSeed>& seed = {});

/// mean + stddev * e for standard normal noise e, so that the gradient reaches both. They
/// broadcast, and each element of the result has its own draw.
Expression reparameterized_normal(const Expression& mean, const Expression& stddev,
                                  const std::optional<NoiseSeed>& seed = {});
/// A one-hot draw from the softmax of each column, in the shape of the logits, with no gradient. A
/// column that makes no distribution, because it holds NaN or +inf or is all -inf, gives NaN.
Expression random_categorical(const Expression& logits, const std::optional<NoiseSeed>& seed = {});
/// softmax((logits + Gumbel noise) / temperature) for each column: a differentiable relaxation of a
/// one-hot draw.
Expression gumbel_softmax(const Expression& logits, real temperature = 1.F,
                          const std::optional<NoiseSeed>& seed = {});
/// A one-hot draw from the softmax of each column, with the gradient of `gumbel_softmax`.
Expression straight_through_gumbel_softmax(const Expression& logits, real temperature = 1.F,
                                           const std::optional<NoiseSeed>& seed = {});

}  // namespace dynet
