#pragma once

#include "dynet_lite/devices/cpu/kernels/vectors.h"
#include "dynet_lite/devices/windows.h"

namespace dynet::cpu::DYNET_ISA {

/// The layout of an image with a border of zeros that is wide enough for every window.
class PaddedImage {
 public:
  explicit PaddedImage(const detail::Window& window)
      : window_(window), rows_(extent(window.rows)), columns_(extent(window.columns)) {}

  size_t plane() const { return rows_ * columns_; }
  size_t size() const { return plane() * window_.channels; }

  /// Writes where each output's window begins.
  void list_corners(size_t* offsets) const {
    for (size_t j = 0; j < window_.columns.output; ++j) {
      for (size_t i = 0; i < window_.rows.output; ++i)
        *offsets++ = j * window_.columns.stride * rows_ + i * window_.rows.stride;
    }
  }
  /// Writes how far each tap lies from the corner of its window, in the order of a filter.
  void list_taps(size_t* offsets) const {
    for (size_t channel = 0; channel < window_.channels; ++channel) {
      for (size_t j = 0; j < window_.columns.window; ++j) {
        for (size_t i = 0; i < window_.rows.window; ++i)
          *offsets++ =
              channel * plane() + j * window_.columns.dilation * rows_ + i * window_.rows.dilation;
      }
    }
  }

  /// One of `images` in this layout: where it lies if it needs no border, or else in `memory`.
  const float* pad(const float* images, size_t index, float* memory) const {
    const float* image = images + index * unpadded_size();
    if (!has_border()) return image;
    fill_run(memory, size(), 0.F);
    for_each_column([&](size_t plain, size_t padded) {
      copy_run(image + plain, memory + padded, window_.rows.input);
    });
    return memory;
  }
  /// Adds what lies within the border to one of `images`.
  void add_inside(const float* memory, float* images, size_t index) const {
    float* image = images + index * unpadded_size();
    if (!has_border()) return add_run(memory, image, size());
    for_each_column([&](size_t plain, size_t padded) {
      add_run(memory + padded, image + plain, window_.rows.input);
    });
  }

 private:
  static size_t extent(const detail::WindowAxis& axis) {
    return larger(size_t{axis.output - 1} * axis.stride + span_of(axis),
                  size_t{axis.padding} + axis.input);
  }
  size_t unpadded_size() const { return input_plane(window_) * window_.channels; }
  bool has_border() const { return plane() != input_plane(window_); }

  /// Calls visit(offset without the border, offset with it) for each column of each channel.
  template <class Visit>
  void for_each_column(const Visit& visit) const {
    const size_t corner = window_.columns.padding * rows_ + window_.rows.padding;
    size_t plain = 0;
    for (size_t channel = 0; channel < window_.channels; ++channel) {
      for (size_t j = 0; j < window_.columns.input; ++j, plain += window_.rows.input)
        visit(plain, channel * plane() + corner + j * rows_);
    }
  }

  detail::Window window_;
  size_t rows_, columns_;
};

}  // namespace dynet::cpu::DYNET_ISA
