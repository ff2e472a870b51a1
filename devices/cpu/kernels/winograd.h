#pragma once

#include "dynet_lite/devices/primitives.h"

namespace dynet::cpu::DYNET_ISA {

/// Whether the functions below can compute a convolution, and gain by it. The number of images has
/// no say, so that an image's result does not depend on the others.
bool suits_winograd(const detail::Convolution& c);

void winograd_convolve(const detail::Convolution& c, float* y);
void winograd_add_image_gradient(const detail::Convolution& c, const float* dy, float* dx);
void winograd_add_filter_gradient(const detail::Convolution& c, const float* dy, float* dfilter);

}  // namespace dynet::cpu::DYNET_ISA
