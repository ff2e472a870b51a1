#pragma once

// Highway's vectors with the operators and names of math/scalar.h, so that a formula reads the same
// for a float and for a vector.

#include <cstddef>
#include <cstdint>
#include <utility>

#include <hwy/highway.h>

#include "dynet_lite/devices/math/scalar.h"

namespace dynet::cpu::DYNET_ISA {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using WordTag = hn::ScalableTag<uint32_t>;
using WideTag = hn::ScalableTag<uint64_t>;
using Mask = hn::Mask<FloatTag>;

inline constexpr size_t kLanes = hn::MaxLanes(FloatTag());
static_assert(kLanes >= 4 && kLanes <= 16, "the kernels need vectors of 128 to 512 bits");
inline constexpr size_t kRegisters = HWY_ARCH_X86 && kLanes < 16 ? 16 : 32;

/// Floats in a cache line.
inline constexpr size_t kLine = 16;

// Not std::min and std::max: no function compiled here may share a name with one compiled for
// another instruction set.
constexpr size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
constexpr size_t larger(size_t a, size_t b) { return a > b ? a : b; }
constexpr size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t round_up(size_t a, size_t b) { return divide_up(a, b) * b; }

struct Floats {
  Floats() = default;
  Floats(hn::Vec<FloatTag> lanes) : raw(lanes) {}
  Floats(float x) : raw(hn::Set(FloatTag(), x)) {}
  hn::Vec<FloatTag> raw;
};

struct Words {
  Words() = default;
  Words(hn::Vec<WordTag> lanes) : raw(lanes) {}
  Words(uint32_t x) : raw(hn::Set(WordTag(), x)) {}
  hn::Vec<WordTag> raw;
};

struct Wides {
  Wides() = default;
  Wides(hn::Vec<WideTag> lanes) : raw(lanes) {}
  Wides(uint64_t x) : raw(hn::Set(WideTag(), x)) {}
  hn::Vec<WideTag> raw;
};

DYNET_FORMULA Floats operator+(Floats a, Floats b) { return hn::Add(a.raw, b.raw); }
DYNET_FORMULA Floats operator-(Floats a, Floats b) { return hn::Sub(a.raw, b.raw); }
DYNET_FORMULA Floats operator*(Floats a, Floats b) { return hn::Mul(a.raw, b.raw); }
DYNET_FORMULA Floats operator/(Floats a, Floats b) { return hn::Div(a.raw, b.raw); }
DYNET_FORMULA Floats operator-(Floats x) { return hn::Neg(x.raw); }
DYNET_FORMULA Mask operator<(Floats a, Floats b) { return hn::Lt(a.raw, b.raw); }
DYNET_FORMULA Mask operator>(Floats a, Floats b) { return hn::Gt(a.raw, b.raw); }
DYNET_FORMULA Mask operator<=(Floats a, Floats b) { return hn::Le(a.raw, b.raw); }
DYNET_FORMULA Mask operator>=(Floats a, Floats b) { return hn::Ge(a.raw, b.raw); }
DYNET_FORMULA Mask operator==(Floats a, Floats b) { return hn::Eq(a.raw, b.raw); }
// Not hn::Ne, which on some targets is false for NaN.
DYNET_FORMULA Mask operator!=(Floats a, Floats b) { return hn::Not(a == b); }

DYNET_FORMULA Floats select(Mask condition, Floats yes, Floats no) {
  return hn::IfThenElse(condition, yes.raw, no.raw);
}
DYNET_FORMULA Floats zero_if(Mask condition, Floats x) {
  return hn::IfThenZeroElse(condition, x.raw);
}
DYNET_FORMULA bool any_below(Floats x, float limit) { return !hn::AllFalse(FloatTag(), x < limit); }
template <class Function>
[[gnu::noinline]] Floats lane_by_lane(Floats x, const Function& function) {
  float lanes[kLanes];
  hn::StoreU(x.raw, FloatTag(), lanes);
  for (float& lane : lanes) lane = function(lane);
  return hn::LoadU(FloatTag(), lanes);
}
DYNET_FORMULA Floats mul_add(Floats a, Floats b, Floats c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}
#if HWY_ARCH_X86 && !defined(__FMA__)
/// A product of floats is exact as a double. Rounding the sum twice can go wrong only if the first
/// rounding lands halfway between two floats, and that rare case is left to the C library.
inline Floats fused_mul_add(Floats a, Floats b, Floats c) {
  const auto wide = [](__m128 x, __m128 y, __m128 z) {
    return _mm_cvtps_pd(x) * _mm_cvtps_pd(y) + _mm_cvtps_pd(z);
  };
  const auto upper = [](Floats x) { return _mm_movehl_ps(x.raw.raw, x.raw.raw); };
  const __m128d low = wide(a.raw.raw, b.raw.raw, c.raw.raw);
  const __m128d high = wide(upper(a), upper(b), upper(c));
  __m128 result = _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
  const __m128 last_words = _mm_shuffle_ps(_mm_castpd_ps(low), _mm_castpd_ps(high), 0b10001000);
  const __m128i dropped_bits = _mm_slli_epi32(_mm_castps_si128(last_words), 3);
  if (_mm_movemask_epi8(_mm_cmpeq_epi32(dropped_bits, _mm_set1_epi32(INT32_MIN))) != 0) {
    for (size_t i = 0; i < kLanes; ++i)
      result[i] = __builtin_fmaf(a.raw.raw[i], b.raw.raw[i], c.raw.raw[i]);
  }
  return hn::Vec<FloatTag>{result};
}
#else
DYNET_FORMULA Floats fused_mul_add(Floats a, Floats b, Floats c) { return mul_add(a, b, c); }
#endif
DYNET_FORMULA Floats abs(Floats x) { return hn::Abs(x.raw); }
DYNET_FORMULA Floats sqrt(Floats x) { return hn::Sqrt(x.raw); }
DYNET_FORMULA Floats floor(Floats x) { return hn::Floor(x.raw); }
#if HWY_ARCH_X86
// One instruction, which gives its second operand if either is NaN.
DYNET_FORMULA Floats min(Floats a, Floats b) { return hn::Min(b.raw, a.raw); }
DYNET_FORMULA Floats max(Floats a, Floats b) { return hn::Max(b.raw, a.raw); }
#else
using math::max;
using math::min;
#endif

DYNET_FORMULA Words operator+(Words a, Words b) { return hn::Add(a.raw, b.raw); }
DYNET_FORMULA Words operator-(Words a, Words b) { return hn::Sub(a.raw, b.raw); }
DYNET_FORMULA Words operator&(Words a, Words b) { return hn::And(a.raw, b.raw); }
DYNET_FORMULA Words operator|(Words a, Words b) { return hn::Or(a.raw, b.raw); }
DYNET_FORMULA Words operator^(Words a, Words b) { return hn::Xor(a.raw, b.raw); }
DYNET_FORMULA Words operator<<(Words x, int bits) { return hn::ShiftLeftSame(x.raw, bits); }
DYNET_FORMULA Words operator>>(Words x, int bits) { return hn::ShiftRightSame(x.raw, bits); }

DYNET_FORMULA Words bits_of(Floats x) { return hn::BitCast(WordTag(), x.raw); }
DYNET_FORMULA Floats from_bits(Words bits) { return hn::BitCast(FloatTag(), bits.raw); }
DYNET_FORMULA Floats from_signed(Words bits) {
  return hn::ConvertTo(FloatTag(), hn::BitCast(hn::RebindToSigned<WordTag>(), bits.raw));
}

DYNET_FORMULA Wides operator^(Wides a, Wides b) { return hn::Xor(a.raw, b.raw); }
/// A shuffle, as a shift would compete with the multiplications for a port.
DYNET_FORMULA Wides high_word(Wides x) {
  return hn::BitCast(WideTag(), hn::Shuffle2301(hn::BitCast(WordTag(), x.raw)));
}
DYNET_FORMULA Wides multiply_low_words(Wides a, Wides b) {
  return hn::MulEven(hn::BitCast(WordTag(), a.raw), hn::BitCast(WordTag(), b.raw));
}
/// The low words of `even` and `odd`, in alternate lanes.
DYNET_FORMULA Words interleave_low_words(Wides even, Wides odd) {
  return hn::OddEven(hn::DupEven(hn::BitCast(WordTag(), odd.raw)),
                     hn::BitCast(WordTag(), even.raw));
}

DYNET_FORMULA float sum_of_lanes(Floats x) {
  return hn::GetLane(hn::SumOfLanes(FloatTag(), x.raw));
}
DYNET_FORMULA float max_of_lanes(Floats x) {
  return hn::GetLane(hn::MaxOfLanes(FloatTag(), x.raw));
}

/// A whole vector of memory.
struct AllLanes {
  static DYNET_FORMULA Floats load(const float* from) { return hn::LoadU(FloatTag(), from); }
  static DYNET_FORMULA Floats load_settled(const float* from) { return load(from); }
  static DYNET_FORMULA void store(Floats x, float* to) { hn::StoreU(x.raw, FloatTag(), to); }
  static DYNET_FORMULA Floats pad(Floats x, float /*filler*/) { return x; }
};

/// The first `count` lanes of a vector of memory. The rest are not touched, and load as 0.
///
/// Without AVX-512 they move as a half, a quarter and so on. AMD's masked store is slow, and a load
/// takes its data straight from a recent store only if the two are cut alike.
class FirstLanes {
 public:
  DYNET_FORMULA explicit FirstLanes(size_t count)
      : mask_(hn::FirstN(FloatTag(), count)), count_(count) {}

  DYNET_FORMULA Floats load(const float* from) const {
    return kLanes == 16 ? load_settled(from) : load_pieces(FloatTag(), from, count_);
  }
  /// Faster than `load` for memory that has not just been written, such as weights.
  DYNET_FORMULA Floats load_settled(const float* from) const {
    if constexpr (HWY_ARCH_X86 && kLanes >= 8) return hn::MaskedLoad(mask_, FloatTag(), from);
    return load_pieces(FloatTag(), from, count_);
  }
  DYNET_FORMULA void store(Floats x, float* to) const {
    if constexpr (kLanes == 16) return hn::BlendedStore(x.raw, mask_, FloatTag(), to);
    store_pieces(FloatTag(), x.raw, to, count_);
  }
  /// With `filler` in the other lanes.
  DYNET_FORMULA Floats pad(Floats x, float filler) const { return select(mask_, x, filler); }

 private:
  template <class Tag>
  static DYNET_FORMULA hn::Vec<Tag> load_pieces(Tag tag, const float* from, size_t count) {
    constexpr size_t kHalf = hn::MaxLanes(Tag()) / 2;
    if constexpr (kHalf == 0) {
      return count > 0 ? hn::LoadU(tag, from) : hn::Zero(tag);
    } else {
      const hn::Half<Tag> half;
      if (count < kHalf) return hn::ZeroExtendVector(tag, load_pieces(half, from, count));
      return hn::Combine(tag, load_pieces(half, from + kHalf, count - kHalf),
                         hn::LoadU(half, from));
    }
  }

  template <class Tag>
  static DYNET_FORMULA void store_pieces(Tag tag, hn::Vec<Tag> x, float* to, size_t count) {
    constexpr size_t kHalf = hn::MaxLanes(Tag()) / 2;
    if constexpr (kHalf == 0) {
      if (count > 0) hn::StoreU(x, tag, to);
    } else {
      const hn::Half<Tag> half;
      const size_t stored = count < kHalf ? 0 : kHalf;
      if (stored > 0) hn::StoreU(hn::LowerHalf(half, x), half, to);
      store_pieces(half, stored > 0 ? hn::UpperHalf(half, x) : hn::LowerHalf(half, x), to + stored,
                   count - stored);
    }
  }

  Mask mask_;
  size_t count_;
};

/// Calls body(offset, lanes) along `count` elements, with AllLanes and at last with FirstLanes.
template <class Body>
DYNET_FORMULA void for_each_vector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes());
  if (i < count) body(i, FirstLanes(count - i));
}

/// Makes a lambda's body part of the loop that calls it.
#define DYNET_INLINE_LAMBDA __attribute__((always_inline))

/// Calls body(i) for i below kCount, unrolled so that arrays indexed by i stay in registers.
template <size_t kCount, class Body>
DYNET_FORMULA void unrolled(const Body& body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...> /*indices*/) DYNET_INLINE_LAMBDA {
    (body(std::integral_constant<size_t, kIndex>()), ...);
  }
  (std::make_index_sequence<kCount>());
}

}  // namespace dynet::cpu::DYNET_ISA
