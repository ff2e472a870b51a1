#include "dynet_lite/evolution/search/direction_sums.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet::detail {
namespace {

/// A block of this many weights by this many directions takes half of L1.
constexpr size_t kTileSize = 512;
constexpr size_t kDirectionsAtOnce = 8;
/// The depth of one low-rank product, and a cap on the floats of its factors.
constexpr size_t kProductDepth = 256;
constexpr size_t kMaxPanelFloats = size_t{1} << 22;
/// Numbers of noise that a GPU makes at a time.
constexpr size_t kGpuPanelFloats = size_t{32} << 20;

/// sum += a * b', for a {rows, depth} and b {columns, depth}.
void add_outer_products(Device& device, const Segment& segment, const float* a, const float* b,
                        size_t depth, float* sum) {
  const size_t m = segment.rows;
  const size_t n = segment.columns;
  device.multiply({m, n, depth, {a, m}, {b, n, true}, sum, sum, m});
}

float* room_in(std::map<Device*, Buffer>& buffers, Device& device, size_t floats) {
  Buffer& buffer = buffers[&device];
  if (buffer.bytes() < floats * sizeof(float)) {
    buffer = Buffer();
    buffer = Buffer(device, floats * sizeof(float));
  }
  return buffer.floats();
}

const float* upload(std::map<Device*, Buffer>& buffers, Device& device, Span<float> numbers) {
  float* copy = room_in(buffers, device, numbers.size());
  device.copy(copy, numbers.data(), numbers.size() * sizeof(float));
  return copy;
}

}  // namespace

void add_low_rank(const Segment& segment, const float* factors, float scale, float* sum) {
  std::vector<float> a(factors, factors + segment.rows * segment.rank);
  scale_vector(a.data(), a.size(), scale / std::sqrt(static_cast<float>(segment.rank)));
  add_outer_products(host_device(), segment, a.data(), factors + a.size(), segment.rank, sum);
}

DirectionSums::DirectionSums(const SearchSpace& space) : space_(space) {
  for (const Segment& segment : space.segments()) {
    if (segment.rank > 0 || segment.on_gpu()) continue;
    for (size_t begin = 0; begin < segment.size(); begin += kTileSize) {
      tiles_.push_back({&segment, begin, std::min(kTileSize, segment.size() - begin)});
    }
  }
}

template <class Task>
void DirectionSums::for_each_tile(const Task& task) const {
  if (space_.size() * directions_.size() < 2 * kNumbersPerThread) {
    for (const Tile& tile : tiles_) task(tile);
  } else {
    parallel_for(tiles_.size(), [&](size_t i) { task(tiles_[i]); });
  }
}

void DirectionSums::subtract(DirectionReader read, Span<float> factors, Span<float*> targets) {
  select(factors, -1, {}, /*consecutive=*/false);
  for_each_tile([&](const Tile& tile) {
    float* target = targets[tile.segment->index];
    if (target != nullptr) add_on_cpu(read, tile, target + tile.begin, nullptr);
  });
  for (const Segment& segment : space_.segments()) {
    float* target = targets[segment.index];
    if (target != nullptr && segment.rank > 0 && !segment.on_gpu())
      add_low_rank_on_cpu(read, segment, target);
  }
  if (!space_.on_gpu()) return;
  select(factors, -1, {}, /*consecutive=*/true);
  const Device* holder = nullptr;
  const float* uploaded = nullptr;
  for (const Segment& segment : space_.segments()) {
    float* target = targets[segment.index];
    if (target == nullptr || !segment.on_gpu()) continue;
    if (std::exchange(holder, &segment.device()) != &segment.device())
      uploaded = upload(gpu_factors_, segment.device(), factors_);
    add_on_gpu(read, segment, {uploaded, target}, {});
  }
}

void DirectionSums::add_all(DirectionReader read, const float* factors, size_t directions,
                            Span<float*> targets) {
  directions_.resize(directions);
  std::iota(directions_.begin(), directions_.end(), 0);
  for (const Segment& segment : space_.segments()) {
    float* target = targets[segment.index];
    if (target != nullptr) add_on_gpu(read, segment, {factors, target}, {});
  }
}

void DirectionSums::moments(DirectionReader read, Span<float> factors, float* sum,
                            Span<float> square_factors, float* square_sum) {
  for (const Segment& segment : space_.segments())
    require(segment.rank == 0, "sum_noise: low-rank noise has no moments; use ascend_along");
  select(factors, 1, square_factors, /*consecutive=*/false);
  for_each_tile([&](const Tile& tile) {
    const size_t offset = tile.segment->offset + tile.begin;
    std::fill_n(sum + offset, tile.size, 0.F);
    std::fill_n(square_sum + offset, tile.size, 0.F);
    add_on_cpu(read, tile, sum + offset, square_sum + offset);
  });
  if (!space_.on_gpu()) return;
  select(factors, 1, square_factors, /*consecutive=*/true);
  for (const Segment& segment : space_.segments()) {
    if (!segment.on_gpu()) continue;
    const size_t size = segment.size();
    const Buffer sums = Buffer::zeros(segment.device(), 2 * size);
    add_on_gpu(
        read, segment, {upload(gpu_factors_, segment.device(), factors_), sums.floats()},
        {upload(gpu_square_factors_, segment.device(), square_factors_), sums.floats() + size});
    segment.device().copy(sum + segment.offset, sums.floats(), size * sizeof(float));
    segment.device().copy(square_sum + segment.offset, sums.floats() + size, size * sizeof(float));
  }
}

void DirectionSums::select(Span<float> factors, float sign, Span<float> square_factors,
                           bool consecutive) {
  directions_.clear();
  directions_.reserve(factors.size());
  factors_.resize(factors.size());
  square_factors_.resize(factors.size());
  size_t up_to_last_nonzero = 0;
  for (size_t d = share_.begin; d < share_.end; ++d) {
    const float square_factor = square_factors.empty() ? 0 : square_factors[d];
    const bool zero = factors[d] == 0 && square_factor == 0;
    if (zero && (!consecutive || directions_.empty())) continue;
    factors_[directions_.size()] = sign * factors[d];
    square_factors_[directions_.size()] = square_factor;
    directions_.push_back(d);
    if (!zero) up_to_last_nonzero = directions_.size();
  }
  directions_.resize(up_to_last_nonzero);
}

void DirectionSums::add_dense(DirectionReader read, const Tile& tile, float* panel, size_t at_once,
                              Sum linear, Sum squares) const {
  Device& device = tile.segment->device();
  const uint64_t first = tile.segment->first + tile.begin;
  for (size_t done = 0; done < directions_.size(); done += at_once) {
    const size_t count = std::min(at_once, directions_.size() - done);
    const size_t run = tile.segment->on_gpu() ? count : 1;
    for (size_t i = 0; i < count; i += run)
      read(device, directions_[done + i], run, first, tile.size, panel + i * tile.size);
    add_columns(device, linear.total, tile.size, panel, tile.size, linear.factors + done, count);
    if (squares.total == nullptr) continue;
    multiply_columns(device, panel, panel, count * tile.size, 1);
    add_columns(device, squares.total, tile.size, panel, tile.size, squares.factors + done, count);
  }
}

void DirectionSums::add_on_cpu(DirectionReader read, const Tile& tile, float* sum,
                               float* square_sum) const {
  alignas(64) float panel[kTileSize * kDirectionsAtOnce];
  add_dense(read, tile, panel, kDirectionsAtOnce, {factors_.data(), sum},
            {square_factors_.data(), square_sum});
}

void DirectionSums::add_low_rank_on_cpu(DirectionReader read, const Segment& segment, float* sum) {
  const size_t a_size = segment.rows * segment.rank;
  const size_t b_size = segment.columns * segment.rank;
  const size_t at_once = std::max<size_t>(
      1, std::min(kProductDepth / segment.rank, kMaxPanelFloats / segment.noise_size()));
  Device& host = segment.device();
  float* a = room_in(panels_, host, at_once * segment.noise_size());
  float* b = a + at_once * a_size;

  const float scale = 1 / std::sqrt(static_cast<float>(segment.rank));
  for (size_t done = 0; done < directions_.size(); done += at_once) {
    const size_t count = std::min(at_once, directions_.size() - done);
    parallel_ranges(count, kNumbersPerThread / segment.noise_size(), [&](size_t i, size_t end) {
      for (; i < end; ++i) {
        read(host, directions_[done + i], 1, segment.first, a_size, a + i * a_size);
        read(host, directions_[done + i], 1, segment.first + a_size, b_size, b + i * b_size);
        scale_vector(a + i * a_size, a_size, scale * factors_[done + i]);
      }
    });
    add_outer_products(host, segment, a, b, count * segment.rank, sum);
  }
}

void DirectionSums::add_on_gpu(DirectionReader read, const Segment& segment, Sum linear,
                               Sum squares) {
  Device& gpu = segment.device();
  const size_t at_once =
      std::max<size_t>(1, std::min(kGpuPanelFloats / segment.noise_size(), directions_.size()));
  const size_t a_size = segment.rows * segment.rank;
  const size_t b_size = segment.columns * segment.rank;
  float* panel =
      room_in(panels_, gpu, at_once * (segment.noise_size() + a_size) + directions_.size());
  if (segment.rank == 0)
    return add_dense(read, {&segment, 0, segment.size()}, panel, at_once, linear, squares);
  float* a = panel;
  float* weighted_a = a + at_once * a_size;
  float* b = weighted_a + at_once * a_size;
  float* factors = b + at_once * b_size;
  scale(gpu, linear.factors, 1 / std::sqrt(static_cast<float>(segment.rank)), factors,
        directions_.size());
  for (size_t done = 0; done < directions_.size(); done += at_once) {
    const size_t count = std::min(at_once, directions_.size() - done);
    read(gpu, directions_[done], count, segment.first, a_size, a);
    read(gpu, directions_[done], count, segment.first + a_size, b_size, b);
    Product weigh{a_size,    1, 1, {a, a_size, false, a_size}, {factors + done, 1, false, 1},
                  weighted_a};
    weigh.batch = count;
    gpu.multiply(weigh);
    add_outer_products(gpu, segment, weighted_a, b, count * segment.rank, linear.total);
  }
}

}  // namespace dynet::detail
