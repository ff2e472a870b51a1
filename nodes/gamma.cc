#include "dynet_lite/nodes/gamma.h"

#include <algorithm>
#include <cstring>

#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/math/exponential.h"
#include "dynet_lite/devices/math/gamma.h"
#include "dynet_lite/devices/noise/noise.h"

namespace dynet::detail {
namespace {

/// A draw from Gamma(a, 1), as factor * exp(exponent): for a small `a` it is beyond any float.
struct GammaDraw {
  float factor, exponent;
};

/// Marsaglia and Tsang's method. A sample has two groups of 64 numbers of the key to itself.
GammaDraw draw_gamma(float a, const NoiseKey& key, uint64_t sample) {
  if (!(a > 0 && a < math::kInfinity)) return {math::kNotANumber, 0};
  // Each try succeeds 19 times in 20.
  constexpr size_t kTries = 7;
  float normals[kTries];
  float uniforms[kTries + 1];
  Device& host = host_device();
  host.fill_noise(normals, kTries, Distribution::normal(0, 1), key, 128 * sample, 1);
  host.fill_noise(uniforms, kTries + 1, Distribution::uniform(0, 1), key, 128 * sample + 64, 1);

  // Gamma(a) is Gamma(a + 1) times a uniform to the power 1 / a.
  const float exponent = a < 1 ? math::log(1 - uniforms[kTries]) / a : 0;
  const float d = (a < 1 ? a + 1 : a) - 1.F / 3;
  for (size_t i = 0; i < kTries; ++i) {
    const float w = normals[i] / (3 * math::sqrt(d));
    if (w <= -1) continue;
    const float log_ratio = d * (3 * (math::log1p(w) - w) + w * w * (1.5F - w));
    if (math::log(1 - uniforms[i]) <= log_ratio) return {d * (1 + w) * (1 + w) * (1 + w), exponent};
  }
  return {d, exponent};
}

/// How the logarithm of a sample z moves with `a` while the distribution function P stays the same.
/// P is the density times z / a times the sum of z^n / ((a + 1) ... (a + n)).
double log_slope(double a, const GammaDraw& draw) {
  const double log_z = std::log(double{draw.factor}) + draw.exponent;
  const double z = std::exp(log_z);
  // The series would need a thousand terms, and the distribution is all but normal.
  if (!(a < 1e4)) return (1 + (z - a) / (2 * a)) / z;
  double weight = log_z - math::digamma(a + 1);
  double term = 1;
  double sum = weight;
  for (double next = a + 1; term > 1e-14; ++next) {
    term *= z / next;
    weight -= 1 / next;
    sum += term * weight;
  }
  return -sum / a;
}

float gamma_result(GammaOp::Result which, float a, const GammaDraw& draw) {
  const float z = draw.factor * math::exp(draw.exponent);
  if (which == GammaOp::Result::kSample) return math::max(z, math::kSmallestNormal);
  return static_cast<float>(z * log_slope(a, draw));
}

float beta_result(GammaOp::Result which, float a, float b, const GammaDraw& x, const GammaDraw& y) {
  const float top = std::max(x.exponent, y.exponent);
  const float first = x.factor * math::exp(x.exponent - top);
  const float second = y.factor * math::exp(y.exponent - top);
  const float share = first / (first + second);
  if (which == GammaOp::Result::kSample)
    return math::min(math::max(share, math::kSmallestNormal), 1 - 0x1p-24F);
  const double slope = which == GammaOp::Result::kSlopeA ? log_slope(a, x) : -log_slope(b, y);
  return static_cast<float>(slope * share * second / (first + second));
}

}  // namespace

Dim GammaOp::dim_forward(Span<Dim> xs) {
  check(xs.size() == 2 || xs[0] == xs[2], "its shapes have changed; build the graph again");
  return xs[0];
}

template <class Visit>
void GammaOp::for_each(Call& call, Result which, const Visit& visit) const {
  const float* a = call.x(0);
  const float* b = arity() == 3 ? call.x(2) : nullptr;
  for (size_t copy = 0; copy < call.copies; ++copy) {
    Draw draw;
    std::memcpy(static_cast<void*>(&draw), call.x(1) + copy * x_size(1), sizeof draw);
    for (size_t i = 0, n = copy * size(); i < size(); ++i, ++n) {
      const GammaDraw x = draw_gamma(a[n], draw.key, 2 * i);
      if (b == nullptr) {
        visit(n, gamma_result(which, a[n], x));
      } else {
        visit(n, beta_result(which, a[n], b[n], x, draw_gamma(b[n], draw.key, 2 * i + 1)));
      }
    }
  }
}

void GammaOp::forward(Call& call) const {
  for_each(call, result_, [&](size_t n, float value) { call.out[n] = value; });
}

void GammaOp::backward(Call& call) const {
  check_differentiable();
  const float* dy = call.dy();
  for (size_t i = 0; i < arity(); i += 2) {
    if (!call.wants(i)) continue;
    float* dx = call.dx_to_add_to(i, call.copies * size());
    for_each(call, i == 0 ? Result::kSlopeA : Result::kSlopeB,
             [&](size_t n, float slope) { dx[n] += math::strong_product(slope, dy[n]); });
  }
}

}  // namespace dynet::detail
