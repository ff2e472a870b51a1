// Convolution with 3 by 3 filters by Winograd's F(2, 3) along both axes (Lavin and Gray, 2016). A
// tile of 2 by 2 outputs takes 16 multiplications for each channel and feature, in place of 36.
// Larger tiles would save more, but lose digits.

#include "dynet_lite/devices/cpu/kernels/winograd.h"

#include "dynet_lite/devices/cpu/kernels/gemm_tiles.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// A transformed tile has 4 by 4 points, each with a product of its own.
constexpr size_t kPoints = 16;
/// Tiles that are transformed at a time.
constexpr size_t kTilesAtOnce = 24;
/// Small images are taken together, until they have about this many tiles.
constexpr size_t kTilesPerGroup = 96;

// The transforms along one axis. The last two are the transposes of the two before them.

template <size_t kSize>
struct Line {
  Floats at[kSize];
};
DYNET_FORMULA Line<4> from_image(const Floats (&d)[4]) {
  return {{d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}};
}
DYNET_FORMULA Line<4> from_filter(const Floats (&g)[3]) {
  return {{g[0], (g[0] + g[2] + g[1]) * 0.5F, (g[0] + g[2] - g[1]) * 0.5F, g[2]}};
}
DYNET_FORMULA Line<2> to_output(const Floats (&m)[4]) {
  return {{m[0] + m[1] + m[2], m[1] - m[2] - m[3]}};
}
DYNET_FORMULA Line<3> to_filter(const Floats (&u)[4]) {
  return {{u[0] + (u[1] + u[2]) * 0.5F, (u[1] - u[2]) * 0.5F, (u[1] + u[2]) * 0.5F + u[3]}};
}
DYNET_FORMULA Line<4> from_output(const Floats (&y)[2]) {
  return {{y[0], y[0] + y[1], y[0] - y[1], -y[1]}};
}

/// A square of runs of floats.
struct Grid {
  float* v;
  ptrdiff_t row_stride, column_stride;
};
Grid grid_at(float* v, ptrdiff_t stride, ptrdiff_t side) { return {v, stride, side * stride}; }

/// Applies a transform along both axes, to `lanes` squares that lie side by side.
template <size_t kIn, size_t kOut, Line<kOut> (*kTransform)(const Floats (&)[kIn])>
DYNET_FORMULA void transform(Grid from, Grid to, size_t lanes) {
  for (const float* end = from.v + lanes; from.v != end; from.v += kLanes, to.v += kLanes) {
    Floats half[kOut][kIn];
    unrolled<kIn>([&](ptrdiff_t j) DYNET_INLINE_LAMBDA {
      Floats column[kIn];
      unrolled<kIn>([&](ptrdiff_t i) DYNET_INLINE_LAMBDA {
        column[i] = AllLanes::load(from.v + i * from.row_stride + j * from.column_stride);
      });
      const Line<kOut> result = kTransform(column);
      unrolled<kOut>([&](size_t i) DYNET_INLINE_LAMBDA { half[i][j] = result.at[i]; });
    });
    unrolled<kOut>([&](ptrdiff_t i) DYNET_INLINE_LAMBDA {
      const Line<kOut> row = kTransform(half[i]);
      unrolled<kOut>([&](ptrdiff_t j) DYNET_INLINE_LAMBDA {
        AllLanes::store(row.at[j], to.v + i * to.row_stride + j * to.column_stride);
      });
    });
  }
}

/// The sizes of one side of a convolution.
struct Images {
  size_t plane() const { return rows * columns; }
  size_t size() const { return plane() * channels; }
  size_t lanes() const { return round_up(channels, kLanes); }

  size_t rows, columns, channels;
  /// The zeros before its first row and column, when it is the side that is read.
  size_t top, left;
};

Images inputs_of(const Convolution& c) {
  const Window& w = c.window;
  return {w.rows.input, w.columns.input, w.channels, w.rows.padding, w.columns.padding};
}
Images outputs_of(const Convolution& c) {
  const Window& w = c.window;
  return {w.rows.output, w.columns.output, c.features, 2 - w.rows.padding, 2 - w.columns.padding};
}

/// How the images that are written are cut into tiles.
struct Tiling {
  explicit Tiling(const Images& out)
      : down(divide_up(out.rows, 2)),
        across(divide_up(out.columns, 2)),
        group(larger(1, kTilesPerGroup / per_image())) {}
  size_t per_image() const { return down * across; }

  size_t down, across, group;
};

/// A group of images with the channels in the lanes, in whole tiles, and their transformed tiles.
class TiledImages {
 public:
  /// The side that is read has a border.
  TiledImages(const Images& images, const Tiling& tiling, bool is_read, ScratchSlot slot)
      : lanes(images.lanes()),
        // The extra line keeps the points out of each other's sets in L1.
        point_stride(kTilesAtOnce * lanes + kLine),
        images_(images),
        tiling_(tiling),
        column_(2 * (tiling.down + size_t{is_read}) * lanes),
        image_(2 * (tiling.across + size_t{is_read}) * column_),
        inside_(is_read ? images.left * column_ + images.top * lanes : 0) {
    points = thread_scratch(slot, kPoints * point_stride + tiling.group * image_);
    pixels_ = points + kPoints * point_stride;
    fill_run(pixels_, tiling.group * image_, 0.F);
  }

  void load(const float* from, size_t count) const {
    for_each_column(count, [&](size_t plain, float* pixels) {
      transpose(from + plain, images_.plane(), images_.channels, images_.rows, pixels, lanes);
    });
  }
  void store(float* to, size_t count) const {
    for_each_column(count, [&](size_t plain, const float* pixels) {
      transpose(pixels, lanes, images_.rows, images_.channels, to + plain, images_.plane());
    });
  }

  /// Calls visit(pixels, points) for `count` tiles from `first` on.
  template <class Visit>
  DYNET_FORMULA void for_each_tile(size_t first, size_t count, const Visit& visit) const {
    size_t i = first % tiling_.down;
    size_t j = first / tiling_.down % tiling_.across;
    float* image = pixels_ + first / tiling_.per_image() * image_;
    for (size_t n = 0; n < count; ++n) {
      const Grid pixels{image + 2 * (i * lanes + j * column_), ptrdiff_t(lanes),
                        ptrdiff_t(column_)};
      visit(pixels, grid_at(points + n * lanes, point_stride, 4));
      if (++i < tiling_.down) continue;
      i = 0;
      if (++j < tiling_.across) continue;
      j = 0;
      image += image_;
    }
  }
  void transform_inputs(size_t first, size_t count) const {
    for_each_tile(first, count, [&](Grid pixels, Grid to) DYNET_INLINE_LAMBDA {
      transform<4, 4, from_image>(pixels, to, lanes);
    });
  }

  const size_t lanes, point_stride;
  /// {lanes, tiles, points}.
  float* points;

 private:
  template <class Visit>
  void for_each_column(size_t count, const Visit& visit) const {
    for (size_t n = 0; n < count; ++n) {
      for (size_t j = 0; j < images_.columns; ++j)
        visit(n * images_.size() + j * images_.rows, pixels_ + n * image_ + inside_ + j * column_);
    }
  }

  Images images_;
  Tiling tiling_;
  size_t column_, image_, inside_;
  float* pixels_;
};

/// A product of any size whose factors are in L1, where packing them would gain nothing.
void multiply_in_place(const TileProduct& whole, size_t columns) {
  const TileSteps steps{0, kTileColumns * whole.b_column_stride, kTileColumns * whole.c_stride,
                        kTileColumns * whole.addend_stride};
  for (size_t row = 0; row < whole.rows; row += kPanelRows) {
    TileProduct tile = whole;
    tile.rows = smaller(kPanelRows, whole.rows - row);
    TileSteps{1, 0, 1, 1}.move(tile, row);
    multiply_tiles(tile, kTileColumns, steps, columns / kTileColumns);
    steps.move(tile, columns / kTileColumns);
    if (columns % kTileColumns > 0) multiply_tiles(tile, columns % kTileColumns, steps, 1);
  }
}

/// Calls finish(result, first image, count) for each group. pack(channel, memory) returns the 3 by
/// 3 taps from one channel that is read, with those that are written in the lanes.
template <class Pack, class Finish>
void correlate(const Images& in, const float* x, const Images& out, size_t images,
               const float* bias, const Pack& pack, const Finish& finish) {
  const size_t lanes = out.lanes();
  const size_t point_size = lanes * in.channels + kLine;
  float* filter = thread_scratch(ScratchSlot::kPartials, kPoints * point_size + 10 * lanes);
  float* biases = filter + kPoints * point_size;
  float* taps = biases + lanes;
  fill_run(biases, 10 * lanes, 0.F);
  if (bias != nullptr) copy_run(bias, biases, out.channels);
  for (size_t k = 0; k < in.channels; ++k)
    transform<3, 4, from_filter>(pack(k, taps), grid_at(filter + k * lanes, point_size, 4), lanes);

  const Tiling tiling(out);
  const size_t grain = (size_t{1} << 15) / (out.plane() * in.channels * out.channels);
  parallel_ranges(images, grain, [&](size_t begin, size_t end) {
    const TiledImages from(in, tiling, true, ScratchSlot::kTile);
    const TiledImages to(out, tiling, false, ScratchSlot::kPackedA);
    for (size_t image = begin; image < end; image += tiling.group) {
      const size_t group = smaller(tiling.group, end - image);
      const size_t tiles = group * tiling.per_image();
      from.load(x + image * in.size(), group);
      for (size_t first = 0; first < tiles; first += kTilesAtOnce) {
        const size_t count = smaller(kTilesAtOnce, tiles - first);
        from.transform_inputs(first, count);
        for (size_t p = 0; p < kPoints; ++p) {
          // Point (1, 1) goes into each of the tile's outputs, so it carries the bias.
          multiply_in_place({filter + p * point_size, lanes, from.points + p * from.point_stride, 1,
                             from.lanes, to.points + p * to.point_stride, lanes,
                             p == 5 ? biases : nullptr, 0, lanes, in.channels},
                            count);
        }
        to.for_each_tile(first, count, [&](Grid pixels, Grid points) DYNET_INLINE_LAMBDA {
          transform<4, 2, to_output>(points, pixels, lanes);
        });
      }
      finish(to, image, group);
    }
  });
}

}  // namespace

bool suits_winograd(const Convolution& c) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.window == 3 && axis.stride == 1 && axis.dilation == 1 && axis.padding <= 2 &&
           axis.output >= 4 && axis.input >= 4;
  };
  return suits(c.window.rows) && suits(c.window.columns) &&
         smaller(c.window.channels, c.features) >= 12;
}

void winograd_convolve(const Convolution& c, float* y) {
  const Images out = outputs_of(c);
  const auto pack = [&](size_t channel, float* taps) {
    transpose(c.filter + 9 * channel, 9 * c.window.channels, c.features, 9, taps, out.lanes());
    return grid_at(taps, out.lanes(), 3);
  };
  correlate(inputs_of(c), c.x, out, c.window.images, c.bias, pack,
            [&](const TiledImages& result, size_t first, size_t count) {
              result.store(y + first * out.size(), count);
            });
}

// It is a convolution of dy with the filter turned by half a circle.
void winograd_add_image_gradient(const Convolution& c, const float* dy, float* dx) {
  const Images out = inputs_of(c);
  const auto pack = [&](size_t feature, float* taps) {
    transpose(c.filter + 9 * out.channels * feature, 9, out.channels, 9, taps, out.lanes());
    return grid_at(taps + 8 * out.lanes(), -ptrdiff_t(out.lanes()), 3);
  };
  correlate(outputs_of(c), dy, out, c.window.images, nullptr, pack,
            [&](const TiledImages& result, size_t first, size_t count) {
              float* terms = thread_scratch(ScratchSlot::kPackedB, count * out.size());
              result.store(terms, count);
              add_run(terms, dx + first * out.size(), count * out.size());
            });
}

// The points' gradients are summed in parts that do not depend on the number of threads.
void winograd_add_filter_gradient(const Convolution& c, const float* dy, float* dfilter) {
  const Images in = inputs_of(c);
  const Images out = outputs_of(c);
  const Tiling tiling(out);
  const size_t images = c.window.images;
  const size_t parts = smaller(smaller(8, images), divide_up(images * tiling.per_image(), 256));
  const size_t lanes = out.lanes();
  const size_t point_size = lanes * in.channels + kLine;
  const size_t size = kPoints * point_size;
  float* sums = thread_scratch(ScratchSlot::kPartials, parts * size + 18 * lanes * in.channels);
  parallel_for(parts, [&](size_t part) {
    const TiledImages from(in, tiling, true, ScratchSlot::kTile);
    const TiledImages to(out, tiling, false, ScratchSlot::kPackedA);
    fill_run(sums + part * size, size, 0.F);
    const size_t end = images * (part + 1) / parts;
    for (size_t image = images * part / parts; image < end; image += tiling.group) {
      const size_t group = smaller(tiling.group, end - image);
      const size_t tiles = group * tiling.per_image();
      from.load(c.x + image * in.size(), group);
      to.load(dy + image * out.size(), group);
      for (size_t first = 0; first < tiles; first += kTilesAtOnce) {
        const size_t count = smaller(kTilesAtOnce, tiles - first);
        from.transform_inputs(first, count);
        to.for_each_tile(first, count, [&](Grid pixels, Grid points) DYNET_INLINE_LAMBDA {
          transform<2, 4, from_output>(pixels, points, lanes);
        });
        for (size_t p = 0; p < kPoints; ++p) {
          float* sum = sums + part * size + p * point_size;
          multiply_in_place(
              {to.points + p * to.point_stride, lanes, from.points + p * from.point_stride,
               from.lanes, 1, sum, lanes, sum, lanes, lanes, count},
              in.channels);
        }
      }
    }
  });
  for (size_t part = 1; part < parts; ++part) add_run(sums + part * size, sums, size);
  const size_t taps = 9 * in.channels;
  float* turned = sums + parts * size;
  for (size_t k = 0; k < in.channels; ++k) {
    transform<4, 3, to_filter>(grid_at(sums + k * lanes, point_size, 4),
                               grid_at(turned + 9 * k * lanes, lanes, 3), lanes);
  }
  transpose(turned, lanes, taps, c.features, turned + taps * lanes, taps);
  add_run(turned + taps * lanes, dfilter, taps * c.features);
}

}  // namespace dynet::cpu::DYNET_ISA
