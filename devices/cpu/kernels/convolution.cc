// A convolution as products that read an image's patches where they lie. The lanes of a vector hold
// features or channels, so strides and the size of the image make no difference to the kernels.

#include "dynet_lite/devices/cpu/kernels/gemm_indirect.h"
#include "dynet_lite/devices/cpu/kernels/padded_image.h"
#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/winograd.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// The filter's gradient is summed in up to this many parts, whatever the number of threads.
constexpr size_t kGradientParts = 8;
/// A part of fewer positions would cost more to clear and to add up than to compute.
constexpr size_t kPositionsPerPart = 192;
/// Output positions that are worked on at a time: whole tiles and whole vectors, within L1.
constexpr size_t kBlock = 96;

/// The sizes of a convolution, and tables in the calling thread's scratch of where its patches lie.
struct Patches {
  explicit Patches(const Convolution& c)
      : image(c.window),
        positions(output_plane(c.window)),
        taps(taps_per_plane(c.window) * c.window.channels),
        features(c.features),
        feature_lanes(round_up(features, kLanes)),
        corners(reinterpret_cast<size_t*>(
            thread_scratch(ScratchSlot::kRegisters, 2 * (positions + taps)))),
        tap_offsets(corners + positions) {
    image.list_corners(corners);
    image.list_taps(tap_offsets);
  }

  size_t images_per_thread() const { return (size_t{1} << 18) / (positions * taps * features); }
  size_t output_size() const { return positions * features; }
  /// Calls visit(first position, count) for each block.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    for (size_t first = 0; first < positions; first += kBlock)
      visit(first, smaller(kBlock, positions - first));
  }

  PaddedImage image;
  size_t positions, taps, features, feature_lanes;
  /// In a padded image: where each output's window begins, and each tap's distance from there.
  size_t* corners;
  size_t* tap_offsets;
};

/// For an image of too few channels to fill a vector: one product gives the gradient of every
/// patch, with positions in the lanes, and those are then added up.
void add_gradient_by_patches(const Convolution& c, const Patches& s, const float* dy, float* dx) {
  const WindowAxis rows = c.window.rows;
  parallel_ranges(c.window.images, s.images_per_thread(), [&](size_t begin, size_t end) {
    float* patches = thread_scratch(ScratchSlot::kTile, s.positions * s.taps + s.image.size());
    float* padded = patches + s.positions * s.taps;
    for (size_t i = begin; i < end; ++i) {
      const Factor output{dy + i * s.output_size(), s.positions};
      multiply_here({s.positions, s.taps, s.features, output, {c.filter, s.taps, true}, patches});
      fill_run(padded, s.image.size(), 0.F);
      for (size_t tap = 0; tap < s.taps; ++tap) {
        for (size_t top = 0; top < s.positions; top += rows.output) {
          const float* from = patches + tap * s.positions + top;
          float* to = padded + s.tap_offsets[tap] + s.corners[top];
          if (rows.stride == 1) {
            add_run(from, to, rows.output);
          } else {
            for (size_t row = 0; row < rows.output; ++row) to[row * rows.stride] += from[row];
          }
        }
      }
      s.image.add_inside(padded, dx, i);
    }
  });
}

/// Each tap of the window adds its product to the pixels under it, with channels in the lanes.
void add_gradient_by_taps(const Convolution& c, const Patches& s, const float* dy, float* dx) {
  const size_t channels = c.window.channels;
  const size_t lanes = round_up(channels, kLanes);
  const size_t window = taps_per_plane(c.window);
  const size_t pixels = s.image.plane();
  // The filter as {channels, features, window}, and after it the tables by which dy is read.
  const size_t tap_size = lanes * s.features;
  float* filter =
      thread_scratch(ScratchSlot::kPartials, window * tap_size + 2 * (s.features + kBlock));
  auto* planes = reinterpret_cast<size_t*>(filter + window * tap_size);
  size_t* in_order = planes + s.features;
  for (size_t feature = 0; feature < s.features; ++feature) {
    transpose(c.filter + feature * s.taps, window, channels, window, filter + feature * lanes,
              tap_size);
    planes[feature] = feature * s.positions;
  }
  for (size_t j = 0; j < kBlock; ++j) in_order[j] = j;

  parallel_ranges(c.window.images, s.images_per_thread(), [&](size_t begin, size_t end) {
    float* sums = thread_scratch(ScratchSlot::kTile, lanes * pixels + s.image.size());
    float* padded = sums + lanes * pixels;
    for (size_t i = begin; i < end; ++i) {
      fill_run(sums, lanes * pixels, 0.F);
      s.for_each_block([&](size_t first, size_t count) {
        const float* output = dy + i * s.output_size() + first;
        for (size_t tap = 0; tap < window; ++tap) {
          multiply_indirect({lanes, count, s.features, filter + tap * tap_size, output, planes,
                             in_order, sums + s.tap_offsets[tap] * lanes, s.corners + first});
        }
      });
      transpose(sums, lanes, pixels, channels, padded, pixels);
      s.image.add_inside(padded, dx, i);
    }
  });
}

/// Sums the gradient's transpose, which has the features in the lanes.
void add_filter_gradient(const Convolution& c, const Patches& s, const float* dy, float* dfilter) {
  const size_t images = c.window.images;
  const size_t per_part = larger(s.images_per_thread(), kPositionsPerPart / s.positions) + 1;
  const size_t parts = smaller(kGradientParts, divide_up(images, per_part));
  const size_t lanes = s.feature_lanes;
  const size_t size = lanes * s.taps;
  float* partials = thread_scratch(ScratchSlot::kPartials, (parts + 1) * size);
  parallel_for(parts, [&](size_t part) {
    float* block = thread_scratch(ScratchSlot::kTile, lanes * kBlock + s.image.size());
    float* sum = partials + part * size;
    fill_run(sum, size, 0.F);
    for (size_t i = images * part / parts; i < images * (part + 1) / parts; ++i) {
      const float* image = s.image.pad(c.x, i, block + lanes * kBlock);
      s.for_each_block([&](size_t first, size_t count) {
        transpose(dy + i * s.output_size() + first, s.positions, s.features, count, block, lanes);
        multiply_indirect(
            {lanes, s.taps, count, block, image, s.corners + first, s.tap_offsets, sum});
      });
    }
  });
  for (size_t part = 1; part < parts; ++part) add_run(partials + part * size, partials, size);
  transpose(partials, lanes, s.taps, s.features, partials + size, s.taps);
  add_run(partials + size, dfilter, s.taps * s.features);
}

}  // namespace

void SimdDevice::convolve(const Convolution& c, float* y) {
  if (suits_winograd(c)) return winograd_convolve(c, y);
  const Patches s(c);
  const size_t lanes = s.feature_lanes;
  float* filter = thread_scratch(ScratchSlot::kPartials, lanes * (s.taps + 1));
  float* bias = filter + lanes * s.taps;
  transpose(c.filter, s.taps, s.features, s.taps, filter, lanes);
  fill_run(bias, lanes, 0.F);
  if (c.bias != nullptr) copy_run(c.bias, bias, s.features);
  parallel_ranges(c.window.images, s.images_per_thread(), [&](size_t begin, size_t end) {
    float* block = thread_scratch(ScratchSlot::kTile, lanes * kBlock + s.image.size());
    for (size_t i = begin; i < end; ++i) {
      const float* image = s.image.pad(c.x, i, block + lanes * kBlock);
      s.for_each_block([&](size_t first, size_t count) {
        multiply_indirect({lanes, count, s.taps, filter, image, s.tap_offsets, s.corners + first,
                           block, nullptr, bias});
        transpose(block, lanes, count, s.features, y + i * s.output_size() + first, s.positions);
      });
    }
  });
}

void SimdDevice::convolve_gradient(const Convolution& c, const float* dy, float* dx,
                                   float* dfilter) {
  if (suits_winograd(c)) {
    if (dx != nullptr) winograd_add_image_gradient(c, dy, dx);
    if (dfilter != nullptr) winograd_add_filter_gradient(c, dy, dfilter);
    return;
  }
  const Patches patches(c);
  const bool fills_lanes = 4 * c.window.channels >= 3 * round_up(c.window.channels, kLanes);
  if (dx != nullptr)
    (fills_lanes ? add_gradient_by_taps : add_gradient_by_patches)(c, patches, dy, dx);
  if (dfilter != nullptr) add_filter_gradient(c, patches, dy, dfilter);
}

}  // namespace dynet::cpu::DYNET_ISA
