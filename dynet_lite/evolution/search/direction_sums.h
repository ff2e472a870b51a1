#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/evolution/search/search_space.h"
#include "dynet_lite/train/communicator.h"

namespace dynet::detail {

/// Numbers of noise that make a second thread worth waking.
constexpr size_t kNumbersPerThread = 16384;

/// Writes numbers `first` to `first + count` of consecutive directions, side by side, on a device.
using DirectionReader = FunctionRef<void(Device&, size_t direction, size_t directions,
                                         uint64_t first, size_t count, float*)>;

/// Adds `scale` times a low-rank segment's share of a direction, A * B' / sqrt(rank), to `sum`.
void add_low_rank(const Segment& segment, const float* factors, float scale, float* sum);

/// Weighted sums over a generation's directions, which are made again a tile at a time. Threads
/// share out the weights and each adds the directions in order, so the bits never depend on them.
/// A GPU makes and sums the directions of its own parameters, many at a time.
class DirectionSums {
 public:
  explicit DirectionSums(const SearchSpace& space);

  /// Has `subtract` and `moments` sum only these directions.
  void set_share(IndexRange directions) { share_ = directions; }
  /// Subtracts the sum of factor * direction from each segment's target, unless that is null.
  void subtract(DirectionReader read, Span<float> factors, Span<float*> targets);
  /// Adds that sum, where the factors of all the directions are on the GPU of all the segments.
  void add_all(DirectionReader read, const float* factors, size_t directions, Span<float*> targets);
  /// Sets flat vectors to the sums of factor * direction and of square_factor * direction^2.
  void moments(DirectionReader read, Span<float> factors, float* sum, Span<float> square_factors,
               float* square_sum);

 private:
  /// Consecutive weights of a segment whose noise is dense.
  struct Tile {
    const Segment* segment;
    size_t begin, size;
  };
  /// A factor for each selected direction, and the array that their weighted sum is added to.
  struct Sum {
    const float* factors;
    float* total;
  };

  /// Lists the directions that have a factor other than 0, and their factors. A GPU makes only
  /// `consecutive` ones at a time, so it also gets those in between.
  void select(Span<float> factors, float sign, Span<float> square_factors, bool consecutive);
  template <class Task>
  void for_each_tile(const Task& task) const;
  /// `panel` has room for the tile's part of `at_once` directions. The squares are optional.
  void add_dense(DirectionReader read, const Tile& tile, float* panel, size_t at_once, Sum linear,
                 Sum squares) const;
  void add_on_cpu(DirectionReader read, const Tile& tile, float* sum, float* square_sum) const;
  void add_low_rank_on_cpu(DirectionReader read, const Segment& segment, float* sum);
  void add_on_gpu(DirectionReader read, const Segment& segment, Sum linear, Sum squares);

  const SearchSpace& space_;
  std::vector<Tile> tiles_;
  IndexRange share_;
  std::vector<size_t> directions_;
  std::vector<float> factors_, square_factors_;
  /// Kept between generations, since a GPU must send its waiting work before it reuses memory.
  std::map<Device*, Buffer> gpu_factors_, gpu_square_factors_, panels_;
};

}  // namespace dynet::detail
