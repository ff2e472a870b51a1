// Products, windows, selections, softmax and the optimizer step, as commands.

#include <algorithm>
#include <numeric>

#include "dynet_lite/devices/cuda/cuda_device.h"

namespace dynet::cuda {
namespace {

/// Multiply-adds that take a GPU less time than a launch does, even without tiling.
constexpr size_t kSmallProduct = size_t{1} << 20;
/// A team takes its terms in turn, where cuBLAS spreads a longer sum over the whole GPU.
constexpr size_t kLongestSmallSum = 2048;
/// Patches are made for as many images at a time as fit in this many floats.
constexpr size_t kPatchFloats = size_t{16} << 20;
/// Finding repeats compares every two picks, so a long list is added in pieces.
constexpr size_t kPicksAtOnce = 1024;

Region region_of(const Factor& factor, size_t rows, size_t columns, size_t batch) {
  if (factor.transposed) std::swap(rows, columns);
  if (columns == 0) return {};
  return Region::of(
      factor.v, (batch - 1) * factor.batch_stride + (columns - 1) * factor.column_stride + rows);
}

void add_product(Queue& queue, const Product& p) {
  const size_t size = p.m * p.n * p.batch;
  if (size == 0) return;
  // With a column or two for each matrix of a batch, tiles have nothing to reuse.
  const bool small =
      p.k <= kLongestSmallSum && p.m * p.n * p.k * (p.n > 2 ? p.batch : 1) <= kSmallProduct;
  const std::optional<Gemm> gemm = small ? std::nullopt : Gemm::of(p);
  if (!gemm) {
    const Region addend = Region::of(p.addend, p.addend_stride > 0 ? size : p.m * p.batch);
    return queue.add(SmallProduct{p}, {Region::of(p.c, size),
                                       {region_of(p.a, p.m, p.k, p.batch),
                                        region_of(p.b, p.k, p.n, p.batch), addend}});
  }
  if (p.addend != nullptr && p.addend != p.c) {
    const size_t columns = p.addend_stride > 0 ? p.n : 1;
    queue.add(
        Spread{p.c, p.addend, Divisor(p.m * columns), p.n / columns, p.batch, Divisor(p.batch)});
  }
  queue.add_product(*gemm);
}

/// The sizes of a convolution as a product of patches {positions, taps} and a filter.
struct Patches {
  explicit Patches(const Convolution& c)
      : positions(output_plane(c.window)),
        taps(taps_per_plane(c.window) * c.window.channels),
        image(input_plane(c.window) * c.window.channels),
        result(positions * c.features),
        filter(taps * c.features),
        at_once(smaller(std::max<size_t>(kPatchFloats / (positions * taps + filter), 1),
                        c.window.images)) {}

  /// Calls visit(first image, window) for each group of images.
  template <class Visit>
  void for_each_group(const Window& all, const Visit& visit) const {
    for (size_t first = 0; first < all.images; first += at_once) {
      Window group = all;
      group.images = smaller(at_once, all.images - first);
      visit(first, group);
    }
  }

  size_t positions, taps, image, result, filter, at_once;
};

/// Calls visit(piece) for as few pieces of a target as have lists of rows that can be staged.
template <class Visit>
void for_each_piece(Queue& queue, const UpdateTarget& target, const Visit& visit) {
  if (target.rows == nullptr) return visit(target);
  const Span<unsigned> rows(target.rows, target.row_count);
  queue.stage_in_pieces(rows, [&](const unsigned* staged, size_t /*first*/, size_t count) {
    UpdateTarget piece = target;
    piece.rows = staged;
    piece.row_count = count;
    visit(piece);
  });
}

/// A target's pieces need no more blocks than the whole, as each but the last fills its blocks.
size_t norm_blocks(const UpdateTarget& target) {
  static_assert(Queue::kMostStaged / sizeof(unsigned) % SquaredNorm::kElementsPerBlock == 0);
  return SquaredNorm{target, nullptr}.blocks();
}

}  // namespace

void CudaDevice::multiply(const Product& product) {
  const std::lock_guard lock(mutex_);
  add_product(queue_, product);
}

void CudaDevice::convolve(const Convolution& c, float* y) {
  const Patches s(c);
  const std::lock_guard lock(mutex_);
  auto* const patches = queue_.scratch<float>(s.at_once * s.positions * s.taps);
  const Factor filter{c.filter, s.taps};
  if (c.bias != nullptr) {
    queue_.add(Spread{y, c.bias, Divisor(1), s.positions, c.features * c.window.images,
                      Divisor(c.features)});
  }
  s.for_each_group(c.window, [&](size_t first, const Window& group) {
    float* const out = y + first * s.result;
    const Factor each{patches, s.positions, false, s.positions * s.taps};
    queue_.add(ExtractPatches{group, c.x + first * s.image, patches});
    const float* addend = c.bias != nullptr ? out : nullptr;
    add_product(queue_, {s.positions, c.features, s.taps, each, filter, out, addend, s.positions,
                         group.images});
  });
}

void CudaDevice::convolve_gradient(const Convolution& c, const float* dy, float* dx,
                                   float* dfilter) {
  const Patches s(c);
  const std::lock_guard lock(mutex_);
  auto* const patches = queue_.scratch<float>(s.at_once * (s.positions * s.taps + s.filter));
  float* const shares = patches + s.at_once * s.positions * s.taps;
  s.for_each_group(c.window, [&](size_t first, const Window& group) {
    const Factor output{dy + first * s.result, s.positions, false, s.result};
    if (dx != nullptr) {
      const Factor filter{c.filter, s.taps, true};
      add_product(queue_, {s.positions, s.taps, c.features, output, filter, patches, nullptr, 0,
                           group.images});
      queue_.add(AddPatches{group, patches, dx + first * s.image});
    }
    if (dfilter != nullptr) {
      const Factor each{patches, s.positions, true, s.positions * s.taps};
      queue_.add(ExtractPatches{group, c.x + first * s.image, patches});
      add_product(queue_, {s.taps, c.features, s.positions, each, output, shares, nullptr, 0,
                           group.images});
      add_move(queue_, {shares, s.filter, {dfilter, true}, 0, s.filter, group.images});
    }
  });
}

void CudaDevice::max_pool(const Window& window, const float* x, float* y) {
  add(MaxPool{window, x, y});
}

void CudaDevice::max_pool_gradient(const Window& window, const float* x, const float* dy,
                                   Output dx) {
  add(MaxPoolGradient{window, x, dy, dx});
}

void CudaDevice::select(const Selection& selection, const float* source, float* picked) {
  add(Select{{selection}, source, picked});
}

void CudaDevice::add_selected(const Selection& s, const float* picked, float* source) {
  const size_t inner = s.per_element ? s.inner : 1;
  const size_t lists = s.per_element ? s.outer : divide_up(s.outer, s.group);
  const std::lock_guard lock(mutex_);
  auto* const repeats = queue_.scratch<Repeat>(inner * s.picks * lists);
  for (size_t first = 0; first < s.picks; first += kPicksAtOnce) {
    const size_t count = smaller(kPicksAtOnce, s.picks - first);
    if (count > 1) queue_.add(FindRepeats{s.indices, inner, s.picks, lists, first, count, repeats});
    queue_.add(AddSelected{{s, first, count}, repeats, picked, source});
  }
}

void CudaDevice::rank(const Ranking& ranking, const float* x, uint32_t* indices) {
  if (!ranking.by_position || ranking.k == 1) return add(Rank{ranking, x, indices});
  const std::lock_guard lock(mutex_);
  auto* const winners = queue_.scratch<uint32_t>(ranking.inner * ranking.k * ranking.outer);
  queue_.add(Rank{ranking, x, winners});
  queue_.add(SortWinners{ranking, winners, indices});
}

void CudaDevice::rank_pairs(const PairRanking& ranking, float* advantages) {
  add(RankPairs{ranking, advantages});
}

void CudaDevice::softmax(const Softmax& softmax, float* y) { add(SoftmaxValue{{softmax}, y}); }

void CudaDevice::softmax_gradient(const Softmax& softmax, const float* dy, Output dx) {
  add(SoftmaxGradient{{softmax}, dy, dx});
}

void CudaDevice::squared_gradient_norms(Span<UpdateTarget> targets, double* sums) {
  const std::lock_guard lock(mutex_);
  size_t blocks = 0;
  for (const UpdateTarget& target : targets) blocks += norm_blocks(target);
  block_sums_.resize(blocks);
  auto* const device_sums = queue_.scratch<double>(blocks);
  size_t done = 0;
  for (const UpdateTarget& target : targets) {
    for_each_piece(queue_, target, [&](const UpdateTarget& piece) {
      const SquaredNorm kernel{piece, device_sums + done};
      queue_.add_beside(kernel, done > 0);
      done += kernel.blocks();
    });
  }
  if (blocks > 0) queue_.read(block_sums_.data(), device_sums, blocks * sizeof(double));
  const double* next = block_sums_.data();
  for (size_t i = 0; i < targets.size(); ++i) {
    const double* const end = next + norm_blocks(targets[i]);
    sums[i] = std::accumulate(next, end, 0.0);
    next = end;
  }
}

void CudaDevice::update(Span<Update> updates) {
  const std::lock_guard lock(mutex_);
  size_t blocks = 0;
  for (const Update& update : updates) {
    for_each_piece(queue_, update.target, [&](const UpdateTarget& piece) {
      const ApplyUpdate kernel{update.step, piece};
      queue_.add_beside(kernel, blocks > 0);
      blocks += blocks_of(kernel);
    });
  }
}

}  // namespace dynet::cuda
