#include "dynet_lite/devices/tensor_tools.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"

namespace dynet {

using detail::Buffer;
using detail::device_of;
using detail::Distribution;
using detail::Program;
using detail::require;

namespace {

size_t size_of(const char* op, const Tensor& x) {
  require(x.v != nullptr, op, ": the tensor ", x.d, " has no memory");
  return x.d.size();
}

size_t common_size(const char* op, const Tensor& a, const Tensor& b) {
  require(size_of(op, a) == size_of(op, b), op, ": the tensors ", a.d, " and ", b.d,
          " differ in size");
  return a.d.size();
}

float* element(const char* op, const Tensor& x, int index) {
  require(index >= 0 && static_cast<size_t>(index) < size_of(op, x), op, ": index ", index,
          " is out of range for ", x.d.size(), " elements");
  return x.v + index;
}

/// The values of `x` on a device: where they are, or else copied to `staging`.
const float* values_on(Device& device, const Tensor& x, Buffer& staging) {
  if (&device_of(x) == &device) return x.v;
  staging = Buffer(device, x.d.size() * sizeof(float));
  detail::copy_between(device, staging.floats(), device_of(x), x.v, x.d.size());
  return staging.floats();
}

/// For work that is rare and has no primitive.
template <class Function>
void transform_on_host(const Tensor& x, Function function) {
  std::vector<float> values = as_vector(x);
  std::transform(values.begin(), values.end(), values.begin(), function);
  TensorTools::set_elements(x, values);
}

detail::Ranking ranking_along(const char* op, const Tensor& x, unsigned axis, unsigned count) {
  require(axis < std::max(x.d.nd, 1U), op, ": axis ", axis, " is out of range for ", x.d);
  require(count >= 1 && count <= x.d[axis], op, ": cannot take ", count, " of the ", x.d[axis],
          " values along axis ", axis, " of ", x.d);
  size_t inner = 1;
  for (unsigned i = 0; i < axis; ++i) inner *= x.d[i];
  return {inner, x.d[axis], count, size_of(op, x) / (inner * x.d[axis])};
}

/// The positions of `count` picks along an axis of x.
IndexTensor picks_of(const Tensor& x, unsigned axis, unsigned count,
                     std::vector<std::ptrdiff_t> positions) {
  const auto memory = std::make_shared<std::vector<std::ptrdiff_t>>(std::move(positions));
  IndexTensor picks(x.d, memory->data(), &device_of(x), DeviceMempool::NONE);
  if (picks.d.nd > 0) picks.d.set(axis, count);
  picks.memory = memory;
  return picks;
}

std::pair<Tensor, IndexTensor> largest(const char* op, const Tensor& x, unsigned axis,
                                       unsigned count) {
  const detail::Ranking ranking = ranking_along(op, x, axis, count);
  Device& device = device_of(x);
  std::vector<uint32_t> positions(ranking.inner * count * ranking.outer);
  const Buffer ranks(device, positions.size() * sizeof(uint32_t));
  auto* device_positions = static_cast<uint32_t*>(ranks.data());
  device.rank(ranking, x.v, device_positions);
  device.copy(positions.data(), device_positions, ranks.bytes());

  const IndexTensor indices = picks_of(x, axis, count, {positions.begin(), positions.end()});
  const auto memory = std::make_shared<Buffer>(device, positions.size() * sizeof(float));
  Tensor values(indices.d, memory->floats(), &device, DeviceMempool::NONE);
  values.memory = memory;
  device.select({ranking.inner, ranking.extent, count, ranking.outer, device_positions, 1, true},
                x.v, values.v);
  return {values, indices};
}

}  // namespace

std::vector<std::ptrdiff_t> as_vector(const IndexTensor& tensor) {
  if (tensor.v == nullptr) return {};
  return {tensor.v, tensor.v + tensor.d.size()};
}

void detail::randomize(const char* op, const Tensor& x, const Distribution& distribution) {
  in_op(op, [&] { distribution.validate(); });
  const size_t size = size_of(op, x);
  const FloatModeScope float_mode;
  device_of(x).fill_noise(x.v, size, distribution, next_noise_key(), 0, 1);
}

void detail::mix(const Tensor& to, float kept, const Tensor& from, float added) {
  const Functor& scale = functor_of<math::Scale>();
  Buffer staging;
  Program program(to.d.size(), 1);
  uint8_t sum = program.map(scale, program.load(values_on(device_of(to), from, staging)), added);
  if (kept != 0)  // What is not kept may be NaN.
    sum = program.apply(functor_of<math::Add>(), program.map(scale, program.load(to.v), kept), sum);
  program.store(to.v, sum);
  device_of(to).run(program);
}

void TensorTools::constant(Tensor& x, float value) {
  device_of(x).fill(x.v, size_of("constant", x), value);
}

void TensorTools::zero(Tensor& x) { constant(x, 0.F); }

void TensorTools::identity(Tensor& x) {
  const size_t side = x.d.rows();
  require(x.d.cols() == side && x.d.size() == side * side, "identity: ", x.d,
          " is not a square matrix");
  std::vector<float> values(side * side);
  for (size_t i = 0; i < side; ++i) values[i * side + i] = 1;
  set_elements(x, values);
}

void TensorTools::clip(Tensor& x, float left, float right) {
  require(left <= right, "clip: the left bound ", left, " is not at or below the right bound ",
          right);
  transform_on_host(x, [=](float value) { return std::clamp(value, left, right); });
}

void TensorTools::scale(Tensor& x, float a, float b) {
  Program program(size_of("scale", x), 1);
  const uint8_t scaled = program.map(detail::functor_of<math::Scale>(), program.load(x.v), a);
  program.store(x.v, b == 0 ? scaled : program.map(detail::functor_of<math::Shift>(), scaled, b));
  device_of(x).run(program);
}

void TensorTools::uniform_to_bernoulli(Tensor& x, float p) {
  require(!std::isnan(p), "uniform_to_bernoulli: the probability is NaN; give a number");
  transform_on_host(x, [=](float value) {
    if (std::isnan(value)) return value;
    return value < p ? 1.F : 0.F;
  });
}

void TensorTools::randomize_bernoulli(Tensor& x, real p, real scale) {
  detail::randomize("randomize_bernoulli", x, Distribution::bernoulli(p, scale));
}

void TensorTools::randomize_normal(Tensor& x, real mean, real stddev) {
  detail::randomize("randomize_normal", x, Distribution::normal(mean, stddev));
}

void TensorTools::randomize_uniform(Tensor& x, real left, real right) {
  detail::randomize("randomize_uniform", x, Distribution::uniform(left, right));
}

float TensorTools::access_element(const Tensor& x, int index) {
  float value = 0;
  device_of(x).copy(&value, element("access_element", x, index), sizeof value);
  return value;
}

float TensorTools::access_element(const Tensor& x, const Dim& index) {
  unsigned position = 0;
  for (unsigned axis = index.nd; axis-- > 0;) {
    require(index[axis] < x.d[axis], "access_element: index ", index, " is out of range for ", x.d);
    position = position * x.d[axis] + index[axis];
  }
  return access_element(x, static_cast<int>(position));
}

void TensorTools::set_element(const Tensor& x, int index, float value) {
  device_of(x).copy(element("set_element", x, index), &value, sizeof value);
}

void TensorTools::copy_element(const Tensor& from, int from_index, Tensor& to, int to_index) {
  set_element(to, to_index, access_element(from, from_index));
}

void TensorTools::set_elements(const Tensor& x, const std::vector<float>& values) {
  require(values.size() == size_of("set_elements", x), "set_elements: got ", values.size(),
          " numbers, but ", x.d, " holds ", x.d.size());
  device_of(x).copy(x.v, values.data(), values.size() * sizeof(float));
}

void TensorTools::copy_elements(Tensor& to, const Tensor& from) {
  detail::copy_between(device_of(to), to.v, device_of(from), from.v,
                       common_size("copy_elements", to, from));
}

void TensorTools::accumulate(Tensor& to, const Tensor& from) {
  const size_t size = common_size("accumulate", to, from);
  Buffer staging;
  device_of(to).move({values_on(device_of(to), from, staging), size, {to.v, true}, size, size, 1});
}

void TensorTools::logsumexp(const Tensor& x, Tensor& maxima, Tensor& result, unsigned axis) {
  const detail::Ranking shape = ranking_along("logsumexp", x, axis, 1);
  const auto top = largest("logsumexp", x, axis, 1);
  common_size("logsumexp", maxima, top.first);
  common_size("logsumexp", result, top.first);

  const std::vector<float> values = as_vector(x);
  std::vector<float> sums = as_vector(top.first);
  for (size_t i = 0; i < sums.size(); ++i) {
    if (!std::isfinite(sums[i])) continue;
    const float* first = &values[i / shape.inner * shape.inner * shape.extent + i % shape.inner];
    double sum = 0;
    for (size_t j = 0; j < shape.extent; ++j) sum += std::exp(first[j * shape.inner] - sums[i]);
    sums[i] += static_cast<float>(std::log(sum));
  }
  copy_elements(maxima, top.first);
  set_elements(result, sums);
}

IndexTensor TensorTools::argmax(const Tensor& x, unsigned axis, unsigned count) {
  const auto [values, positions] = largest("argmax", x, axis, count);
  for (const float value : as_vector(values)) {
    require<std::runtime_error>(!std::isnan(value), "argmax: the tensor ", x.d,
                                " holds NaN, so no value is the largest; set_check_validity(true) "
                                "finds the node that makes it");
  }
  return positions;
}

IndexTensor TensorTools::categorical_sample_log_prob(const Tensor& x, unsigned axis,
                                                     unsigned count) {
  constexpr const char* kOp = "categorical_sample_log_prob";
  const detail::Ranking shape = ranking_along(kOp, x, axis, count);
  const std::vector<float> scores = as_vector(x);
  for (const float score : scores) {
    require<std::runtime_error>(score < INFINITY, kOp, ": a log probability is ", score,
                                "; give finite ones, or -inf for what cannot occur");
  }
  std::vector<float> noise(scores.size());
  detail::randomize(kOp, {x.d, noise.data(), nullptr, DeviceMempool::NONE},
                    Distribution::gumbel(0, 1));

  std::vector<std::ptrdiff_t> drawn(shape.inner * count * shape.outer);
  std::vector<size_t> order(shape.extent);
  for (size_t line = 0; line < shape.inner * shape.outer; ++line) {
    const auto at = [&](size_t position, size_t extent) {
      return (line / shape.inner * extent + position) * shape.inner + line % shape.inner;
    };
    // Where a score is so large that it swallows its noise, the noise breaks the tie.
    const auto key = [&](size_t position) {
      const size_t i = at(position, shape.extent);
      return std::pair(double{scores[i]} + noise[i], noise[i]);
    };
    std::iota(order.begin(), order.end(), size_t{0});
    std::ranges::partial_sort(order, order.begin() + count, std::greater<>(), key);
    require<std::runtime_error>(key(order[count - 1]).first > -INFINITY, kOp, ": cannot draw ",
                                count, " where fewer log probabilities are above -inf; mask fewer");
    for (size_t i = 0; i < count; ++i) drawn[at(i, count)] = static_cast<std::ptrdiff_t>(order[i]);
  }
  return picks_of(x, axis, count, std::move(drawn));
}

std::pair<Tensor, IndexTensor> TensorTools::topk(const Tensor& x, unsigned axis, unsigned count) {
  return largest("topk", x, axis, count);
}

}  // namespace dynet
