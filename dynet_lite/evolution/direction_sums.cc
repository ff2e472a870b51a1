#include "dynet_lite/evolution/direction_sums.h"

#include <algorithm>
#include <cmath>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/vector_ops.h"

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

/// Sums over the directions from the first to the last of `directions` for a segment on a GPU, in
/// its memory.
class GpuSums {
 public:
  GpuSums(DirectionReader read, const Segment& segment, Span<size_t> directions)
      : read_(read),
        segment_(segment),
        device_(segment.device()),
        begin_(directions.empty() ? 0 : directions[0]),
        end_(directions.empty() ? 0 : directions[directions.size() - 1] + 1),
        at_once_(
            std::max<size_t>(1, std::min(kGpuPanelFloats / segment.noise_size(), end_ - begin_))) {}

  void subtract(Span<float> factors, float* gradient) const {
    const Buffer scaled =
        upload(factors, -1 / std::sqrt(static_cast<float>(std::max(segment_.rank, 1U))));
    if (segment_.rank > 0) return add_products(scaled.floats(), gradient);
    add_directions(scaled.floats(), gradient, nullptr, nullptr);
  }

  /// The two sums are in host memory.
  void moments(Span<float> factors, float* sum, Span<float> square_factors,
               float* square_sum) const {
    const size_t size = segment_.size();
    const Buffer sums = Buffer::zeros(device_, 2 * size);
    add_directions(upload(factors, 1).floats(), sums.floats(), upload(square_factors, 1).floats(),
                   sums.floats() + size);
    device_.copy(sum, sums.floats(), size * sizeof(float));
    device_.copy(square_sum, sums.floats() + size, size * sizeof(float));
  }

 private:
  Buffer floats(size_t count) const { return {device_, count * sizeof(float)}; }

  Buffer upload(Span<float> factors, float times) const {
    Buffer copy = floats(factors.size());
    device_.copy(copy.data(), factors.data(), copy.bytes());
    if (times != 1) scale(device_, copy.floats(), times, copy.floats(), factors.size());
    return copy;
  }

  void add_directions(const float* factors, float* sum, const float* square_factors,
                      float* square_sum) const {
    const size_t size = segment_.size();
    const Buffer memory = floats(at_once_ * size);
    float* panel = memory.floats();
    for (size_t done = begin_; done < end_; done += at_once_) {
      const size_t count = std::min(at_once_, end_ - done);
      const auto add = [&](const float* weights, float* to) {
        device_.multiply({size, 1, count, {panel, size}, {weights + done, count}, to, to, size});
      };
      read_(device_, done, count, segment_.first, size, panel);
      add(factors, sum);
      if (square_sum == nullptr) continue;
      multiply_columns(device_, panel, panel, count * size, 1);
      add(square_factors, square_sum);
    }
  }

  void add_products(const float* factors, float* sum) const {
    const size_t a_size = segment_.rows * segment_.rank;
    const size_t b_size = segment_.columns * segment_.rank;
    const Buffer memory = floats(at_once_ * (2 * a_size + b_size));
    float* a = memory.floats();
    float* weighted_a = a + at_once_ * a_size;
    float* b = weighted_a + at_once_ * a_size;
    for (size_t done = begin_; done < end_; done += at_once_) {
      const size_t count = std::min(at_once_, end_ - done);
      read_(device_, done, count, segment_.first, a_size, a);
      read_(device_, done, count, segment_.first + a_size, b_size, b);
      Product weigh{a_size,    1, 1, {a, a_size, false, a_size}, {factors + done, 1, false, 1},
                    weighted_a};
      weigh.batch = count;
      device_.multiply(weigh);
      add_outer_products(device_, segment_, weighted_a, b, count * segment_.rank, sum);
    }
  }

  DirectionReader read_;
  const Segment& segment_;
  Device& device_;
  size_t begin_, end_, at_once_;
};

}  // namespace

void add_factored(const Segment& segment, const float* factors, float scale, float* sum) {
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
  select(factors, -1, {});
  for_each_tile([&](const Tile& tile) {
    float* target = targets[space_.index_of(*tile.segment)];
    if (target != nullptr) add_tile(read, tile, target + tile.begin, nullptr);
  });
  for (const Segment& segment : space_.segments()) {
    float* target = targets[space_.index_of(segment)];
    if (target == nullptr) continue;
    if (segment.on_gpu()) {
      GpuSums(read, segment, directions_).subtract(factors, target);
    } else if (segment.rank > 0) {
      add_products(read, segment, target);
    }
  }
}

void DirectionSums::moments(DirectionReader read, Span<float> factors, float* sum,
                            Span<float> square_factors, float* square_sum) {
  select(factors, 1, square_factors);
  for (const Segment& segment : space_.segments()) {
    require(segment.rank == 0, "sum_noise: low-rank noise has no moments; use ascend_along");
    if (!segment.on_gpu()) continue;
    GpuSums(read, segment, directions_)
        .moments(factors, sum + segment.offset, square_factors, square_sum + segment.offset);
  }
  for_each_tile([&](const Tile& tile) {
    const size_t offset = tile.segment->offset + tile.begin;
    std::fill_n(sum + offset, tile.size, 0.F);
    std::fill_n(square_sum + offset, tile.size, 0.F);
    add_tile(read, tile, sum + offset, square_sum + offset);
  });
}

void DirectionSums::select(Span<float> factors, float sign, Span<float> square_factors) {
  directions_.clear();
  directions_.reserve(factors.size());
  factors_.resize(factors.size());
  square_factors_.resize(factors.size());
  for (size_t d = 0; d < factors.size(); ++d) {
    const float square_factor = square_factors.empty() ? 0 : square_factors[d];
    if (factors[d] == 0 && square_factor == 0) continue;
    factors_[directions_.size()] = sign * factors[d];
    square_factors_[directions_.size()] = square_factor;
    directions_.push_back(d);
  }
}

void DirectionSums::add_tile(DirectionReader read, const Tile& tile, float* sum,
                             float* square_sum) const {
  alignas(64) float block[kTileSize * kDirectionsAtOnce];
  Device& host = tile.segment->device();
  const uint64_t first = tile.segment->first + tile.begin;
  for (size_t begin = 0; begin < directions_.size(); begin += kDirectionsAtOnce) {
    const size_t count = std::min(kDirectionsAtOnce, directions_.size() - begin);
    for (size_t i = 0; i < count; ++i) {
      read(host, directions_[begin + i], 1, first, tile.size, block + i * tile.size);
    }
    add_columns(sum, tile.size, block, tile.size, &factors_[begin], count);
    if (square_sum == nullptr) continue;
    multiply_vectors(block, block, count * tile.size);
    add_columns(square_sum, tile.size, block, tile.size, &square_factors_[begin], count);
  }
}

void DirectionSums::add_products(DirectionReader read, const Segment& segment, float* sum) {
  const size_t a_size = segment.rows * segment.rank;
  const size_t b_size = segment.columns * segment.rank;
  const size_t at_once = std::max<size_t>(
      1, std::min(kProductDepth / segment.rank, kMaxPanelFloats / segment.noise_size()));
  const size_t bytes = at_once * segment.noise_size() * sizeof(float);
  if (panels_.bytes() < bytes) panels_ = Buffer(host_device(), bytes);
  Device& host = segment.device();
  float* a = panels_.floats();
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
    add_outer_products(host_device(), segment, a, b, count * segment.rank, sum);
  }
}

}  // namespace dynet::detail
