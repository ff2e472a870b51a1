#pragma once

// The library's formulas as source, made by running them on symbols.

#include <string>

#include "dynet_lite/devices/functor.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/source/code.h"

namespace dynet::source {

enum class Language { kC, kCuda };

/// A functor's value. Throws an OpFailure if that is written only for floats, as a user's is.
Real value_of(const detail::Functor& functor, float constant, const Real& a, const Real& b);

/// A set of Distribution::Kind, as bits.
using NoiseKinds = unsigned;
inline constexpr NoiseKinds kAllNoiseKinds = ~0U;

/// The definitions of those helper functions that some code calls, whose names begin with @.
std::string helpers_for(const std::string& code, Language language, NoiseKinds kinds);

/// The text with each @ replaced.
std::string with_prefix(const std::string& text, const std::string& prefix);

}  // namespace dynet::source
