// Convolution and pooling as strided programs on a padded image.

#include <algorithm>
#include <array>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/tracer.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/windows.h"

namespace dynet::detail {
namespace {

/// The images of a window, with room for all its positions.
struct PaddedImages {
  explicit PaddedImages(const Window& w)
      : window(w), rows(padded_extent(w.rows)), plane(rows * padded_extent(w.columns)) {}

  static size_t padded_extent(const WindowAxis& axis) {
    return std::max(size_t{axis.padding} + axis.input,
                    size_t{axis.output - 1} * axis.stride + span_of(axis));
  }
  size_t size() const { return plane * planes(window); }
  bool has_padding() const { return plane != input_plane(window); }
  size_t corner() const { return window.columns.padding * rows + window.rows.padding; }

  /// The pixels of the images themselves.
  Layout pixels() const {
    Layout layout;
    layout.offset = corner();
    layout.add_loop(window.rows.input, 1);
    layout.add_loop(window.columns.input, rows);
    layout.add_loop(planes(window), plane);
    return layout;
  }
  /// Each output of one plane, for each tap.
  Layout taps() const {
    Layout layout;
    layout.add_loop(window.rows.output, window.rows.stride);
    layout.add_loop(window.columns.output, window.columns.stride * rows);
    layout.add_loop(window.rows.window, window.rows.dilation);
    layout.add_loop(window.columns.window, window.columns.dilation * rows);
    return layout;
  }

  const Window& window;
  const size_t rows, plane;
};

/// The terms of a convolution, each of which ties together an element of three arrays.
class Terms {
 public:
  enum Array { kImage, kFilter, kOutput };

  explicit Terms(const Convolution& convolution) {
    const Window& w = convolution.window;
    const PaddedImages images(w);
    const size_t weights = taps_per_plane(w) * w.channels * convolution.features;
    const size_t features = convolution.features * w.images;
    count_ = output_plane(w) * weights * w.images;
    check(count_ <= kMaxTensorSize, "it has too many terms to be compiled; use a smaller image");
    sizes_ = {images.size(), weights, output_plane(w) * features};

    layouts_[kImage] = images.taps();
    layouts_[kImage].add_loop(w.channels, images.plane);
    layouts_[kImage].add_loop(convolution.features, 0);
    layouts_[kImage].add_loop(w.images, images.plane * w.channels);
    layouts_[kFilter].add_loop(output_plane(w), 0);
    layouts_[kFilter].add_loop(weights, 1);
    layouts_[kFilter].add_loop(w.images, 0);
    layouts_[kOutput].add_loop(output_plane(w), 1);
    layouts_[kOutput].add_loop(taps_per_plane(w) * w.channels, 0);
    layouts_[kOutput].add_loop(features, output_plane(w));
  }

  /// Adds to one of the arrays the products of the other two.
  Program sum_into(Array target, const std::array<const float*, 3>& arrays) const {
    Program program(count_, 1);
    for (const Array i : {kImage, kFilter, kOutput}) {
      program.add_operand(arrays[i], sizes_[i]);
      if (i != target) program.read(i, &layouts_[i]);
    }
    program.write(target, program.apply(functor_of<math::Multiply>(), 0, 1), true,
                  &layouts_[target]);
    return program;
  }

 private:
  size_t count_;
  std::array<size_t, 3> sizes_;
  Layout layouts_[3];
};

}  // namespace

const float* Tracer::padded(const Window& window, const float* x) {
  const PaddedImages images(window);
  if (!images.has_padding()) return x;
  float* copy = filled(images.size(), 0.F);
  const Layout pixels = images.pixels();
  Program program(pixels.size(), 1);
  const uint8_t pixel = program.load(x);
  program.write(program.add_operand(copy, images.size()), pixel, true, &pixels);
  run(program);
  return copy;
}

void Tracer::convolve(const Convolution& convolution, float* y) {
  const Window& w = convolution.window;
  const Dim output({w.rows.output, w.columns.output, convolution.features}, w.images);
  if (convolution.bias == nullptr) {
    fill(y, output.size(), 0.F);
  } else {
    const Layout by_feature = Layout::broadcast({1, 1, convolution.features}, output);
    Program start(output.size(), 1);
    start.store(y,
                start.read(start.add_operand(convolution.bias, convolution.features), &by_feature));
    run(start);
  }
  const Terms terms(convolution);
  run(terms.sum_into(Terms::kOutput, {padded(w, convolution.x), convolution.filter, y}));
}

void Tracer::convolve_gradient(const Convolution& convolution, const float* dy, float* dx,
                               float* dfilter) {
  const Terms terms(convolution);
  const PaddedImages images(convolution.window);
  if (dfilter != nullptr)
    run(terms.sum_into(Terms::kFilter, {padded(convolution.window, convolution.x), dfilter, dy}));
  if (dx == nullptr) return;
  const float* sums = filled(images.size(), 0.F);
  run(terms.sum_into(Terms::kImage, {sums, convolution.filter, dy}));
  const Layout pixels = images.pixels();
  Program crop(pixels.size(), 1);
  crop.store(dx, crop.read(crop.add_operand(sums, images.size()), &pixels), true);
  run(crop);
}

void Tracer::max_pool(const Window& window, const float* x, float* y) {
  const PaddedImages images(window);
  Layout taps = images.taps();
  Layout border_taps = taps;
  taps.add_loop(planes(window), images.plane);
  border_taps.add_loop(planes(window), 0);
  Program gather(taps.size(), 1);
  uint8_t tap = gather.read(gather.add_operand(padded(window, x), images.size()), &taps);
  if (images.has_padding()) {
    float* border = filled(images.plane, -math::kInfinity);
    move({filled(window.rows.input, 0.F),
          0,
          {border + images.corner()},
          images.rows,
          window.rows.input,
          window.columns.input});
    const uint8_t outside = gather.read(gather.add_operand(border, images.plane), &border_taps);
    tap = gather.apply(functor_of<math::Add>(), tap, outside);
  }
  float* windows = memory_.floats(taps.size());
  gather.store(windows, tap);
  run(gather);
  take_largest(windows, output_plane(window), taps_per_plane(window), planes(window), y);
}

}  // namespace dynet::detail
