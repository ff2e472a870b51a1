// An image at a time: its patches are laid out as a matrix {positions, taps} that stays in cache,
// and multiplied by the filter, which is a matrix {taps, features} as it lies.

#include "dynet_lite/devices/cpu/kernels/simd_device.h"
#include "dynet_lite/devices/cpu/kernels/transpose.h"
#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/windows.h"

namespace dynet::cpu::DYNET_ISA {
namespace {

/// The filter's gradient is summed in this many parts, whatever the number of threads.
constexpr size_t kGradientParts = 8;

struct Sizes {
  explicit Sizes(const Convolution& c)
      : positions(output_plane(c.window)),
        taps(taps_per_plane(c.window) * c.window.channels),
        features(c.features),
        image(input_plane(c.window) * c.window.channels) {}

  size_t images_per_thread() const { return (size_t{1} << 18) / (positions * taps * features); }

  size_t positions, taps, features, image;
};

/// The outputs along an axis for which one tap of the window falls inside the image.
struct TapRange {
  TapRange(const WindowAxis& axis, size_t tap) {
    const size_t limit = size_t{axis.input} + axis.padding;
    const auto steps = [&](size_t distance) {
      return axis.stride == 1 ? distance : divide_up(distance, axis.stride);
    };
    begin = tap < axis.padding ? steps(axis.padding - tap) : 0;
    end = tap < limit ? smaller(axis.output, steps(limit - tap)) : 0;
    begin = smaller(begin, end);
    input = begin * axis.stride + tap - axis.padding;
  }
  size_t size() const { return end - begin; }

  size_t begin, end;
  /// Where the tap falls for output `begin`.
  size_t input;
};

/// FirstLanes for half a vector or less, whose accesses straddle half as many cache lines.
class FirstHalfLanes {
 public:
  static constexpr size_t kMost = kLanes == 16 ? 8 : 0;

  explicit FirstHalfLanes(size_t count) : mask_(hn::FirstN(Tag(), count)) {}
  DYNET_FORMULA Floats load(const float* from) const {
    return hn::ZeroExtendVector(FloatTag(), hn::MaskedLoad(mask_, Tag(), from));
  }
  DYNET_FORMULA void store(Floats x, float* to) const {
    hn::BlendedStore(hn::LowerHalf(Tag(), x.raw), mask_, Tag(), to);
  }

 private:
  using Tag = hn::Half<FloatTag>;
  hn::Mask<Tag> mask_;
};

/// Calls visit(offset in the image, offset in the patches, lanes, length) for each vector of the
/// outputs that one tap sees down one column. The innermost loop is over channels, which lie far
/// apart: a load that overlapped the last store would stall.
template <class Visit>
DYNET_FORMULA void for_each_patch_vector(const Window window, const Visit& visit) {
  const size_t plane = input_plane(window);
  const size_t positions = output_plane(window);
  const size_t taps_per_channel = taps_per_plane(window);
  const size_t column_step = size_t{window.columns.stride} * window.rows.input;
  for (size_t tap = 0; tap < taps_per_channel; ++tap) {
    const TapRange rows(window.rows, tap % window.rows.window);
    const TapRange columns(window.columns, tap / window.rows.window);
    for (size_t i = 0; i < rows.size(); i += kLanes) {
      const size_t length = smaller(kLanes, rows.size() - i);
      const size_t pixel = columns.input * window.rows.input + rows.input + i * window.rows.stride;
      const size_t patch = tap * positions + columns.begin * window.rows.output + rows.begin + i;
      const auto sweep = [&](auto lanes) DYNET_INLINE_LAMBDA {
        for (size_t j = 0; j < columns.size(); ++j) {
          for (size_t channel = 0; channel < window.channels; ++channel) {
            visit(pixel + j * column_step + channel * plane,
                  patch + j * window.rows.output + channel * taps_per_channel * positions, lanes,
                  length);
          }
        }
      };
      if (length == kLanes) {
        sweep(AllLanes());
      } else if (length <= FirstHalfLanes::kMost) {
        sweep(FirstHalfLanes(length));
      } else {
        sweep(FirstLanes(length));
      }
    }
  }
}

bool overhangs(const WindowAxis& axis) {
  return axis.padding > 0 || size_t{axis.output - 1} * axis.stride + axis.window > axis.input;
}

void extract_patches(const Convolution& c, const Sizes& sizes, size_t index, float* patches) {
  const float* image = c.x + index * sizes.image;
  const size_t stride = c.window.rows.stride;
  if (overhangs(c.window.rows) || overhangs(c.window.columns)) {
    fill_run(patches, sizes.positions * sizes.taps, 0.F);
  }
  for_each_patch_vector(
      c.window, [=](size_t pixel, size_t patch, auto lanes, size_t length) DYNET_INLINE_LAMBDA {
        if (stride == 1) return lanes.store(lanes.load(image + pixel), patches + patch);
        for (size_t i = 0; i < length; ++i) patches[patch + i] = image[pixel + i * stride];
      });
}

void add_patches(const Window& window, const float* patches, float* image) {
  const size_t stride = window.rows.stride;
  for_each_patch_vector(
      window, [=](size_t pixel, size_t patch, auto lanes, size_t length) DYNET_INLINE_LAMBDA {
        float* to = image + pixel;
        if (stride == 1) return lanes.store(lanes.load(patches + patch) + lanes.load(to), to);
        for (size_t i = 0; i < length; ++i) to[i * stride] += patches[patch + i];
      });
}

void add_image_gradient(const Convolution& c, const float* dy, float* dx) {
  const Sizes s(c);
  parallel_ranges(c.window.images, s.images_per_thread(), [&](size_t begin, size_t end) {
    float* patches = thread_scratch(ScratchSlot::kTile, s.positions * s.taps);
    for (size_t i = begin; i < end; ++i) {
      const Factor output{dy + i * s.positions * s.features, s.positions};
      multiply_here({s.positions, s.taps, s.features, output, {c.filter, s.taps, true}, patches});
      add_patches(c.window, patches, dx + i * s.image);
    }
  });
}

/// Sums dy' * patches, the gradient's transpose: that way only dy, the small factor, is repacked.
void add_filter_gradient(const Convolution& c, const float* dy, float* dfilter) {
  const Sizes s(c);
  const size_t images = c.window.images;
  const size_t parts = smaller(kGradientParts, divide_up(images, s.images_per_thread() + 1));
  const size_t size = s.taps * s.features;
  float* partials = thread_scratch(ScratchSlot::kPartials, (parts + 1) * size);
  parallel_for(parts, [&](size_t part) {
    float* patches = thread_scratch(ScratchSlot::kTile, s.positions * s.taps);
    float* sum = partials + part * size;
    fill_run(sum, size, 0.F);
    for (size_t i = images * part / parts; i < images * (part + 1) / parts; ++i) {
      extract_patches(c, s, i, patches);
      const Factor output{dy + i * s.positions * s.features, s.positions, true};
      multiply_here(
          {s.features, s.taps, s.positions, output, {patches, s.positions}, sum, sum, s.features});
    }
  });
  for (size_t part = 1; part < parts; ++part) add_run(partials + part * size, partials, size);
  transpose(partials, s.features, s.taps, s.features, partials + size, s.taps);
  add_run(partials + size, dfilter, size);
}

}  // namespace

void SimdDevice::convolve(const Convolution& c, float* y) {
  const Sizes s(c);
  parallel_ranges(c.window.images, s.images_per_thread(), [&](size_t begin, size_t end) {
    float* patches = thread_scratch(ScratchSlot::kTile, s.positions * s.taps);
    for (size_t i = begin; i < end; ++i) {
      float* out = y + i * s.positions * s.features;
      for (size_t feature = 0; feature < s.features; ++feature) {
        fill_run(out + feature * s.positions, s.positions,
                 c.bias != nullptr ? c.bias[feature] : 0.F);
      }
      extract_patches(c, s, i, patches);
      const Factor rows{patches, s.positions}, filter{c.filter, s.taps};
      multiply_here({s.positions, s.features, s.taps, rows, filter, out, out, s.positions});
    }
  });
}

void SimdDevice::convolve_gradient(const Convolution& c, const float* dy, float* dx,
                                   float* dfilter) {
  if (dx != nullptr) add_image_gradient(c, dy, dx);
  if (dfilter != nullptr) add_filter_gradient(c, dy, dfilter);
}

}  // namespace dynet::cpu::DYNET_ISA
