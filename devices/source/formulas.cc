#include "dynet_lite/devices/source/formulas.h"

#include <array>

#include "dynet_lite/devices/built_in_functors.h"
#include "dynet_lite/devices/noise/philox.h"
#include "dynet_lite/devices/noise/transforms.h"
#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet::source {

using namespace detail;

namespace {

template <template <class> class F>
Real symbolic_value(float constant, const Real& a, const Real& b) {
  const auto functor = make_functor<F<Real>>(constant);
  if constexpr (requires { functor.value(a, b); }) {
    return functor.value(a, b);
  } else if constexpr (requires { functor.value(a); }) {
    return functor.value(a);
  } else {
    refuse("it runs only inside the library; leave it out of the function");
  }
}

template <template <class> class... Functors>
constexpr auto symbolic_values(math::FunctorList<Functors...> /*list*/) {
  return std::array{&symbolic_value<Functors>...};
}

Real draw_word(size_t i) { return make<Real>(join("draw[", i, ']')); }

/// The 64 bits at that place in a Draw. The low half comes first on any machine, as exported code
/// writes its own Draws.
Wide draw_pair(size_t i) {
  return widen(bits_of(draw_word(i))) | (widen(bits_of(draw_word(i + 1))) << 32);
}

template <Distribution::Kind kKind>
void write_samples(Code& code, NoiseKinds kinds, Code::Fusing fusing) {
  if ((kinds >> static_cast<unsigned>(kKind) & 1) == 0) return;
  const struct {
    Real location = draw_word(5), scale = draw_word(6), highest = draw_word(7);
  } distribution;
  Word words[4];
  for (size_t i = 0; i < 4; ++i) words[i] = make<Word>(join("words[", i, ']'));
  Real samples[4];
  math::samples_of<kKind>(words, distribution, samples);
  std::vector<Code::Assignment> stores;
  stores.reserve(4);
  for (size_t i = 0; i < 4; ++i) stores.push_back({join("samples[", i, ']'), samples[i]});
  code.open("if (@bits(draw[4]) == ", static_cast<unsigned>(kKind), "u)");
  code.assign(stores, fusing);
  code.close();
}

std::string noise_function(Language language, NoiseKinds kinds) {
  using Kind = Distribution::Kind;
  Code code;
  code.open("void @noise(const float* draw, uint32_t counter, float* samples)");
  code.line("uint32_t words[4];");
  const Wide stream = draw_pair(2);
  Wide counters[1][4] = {{widen(make<Word>("counter")), 0, stream, high_word(stream)}};
  math::philox(counters, math::PhiloxKey(draw_pair(0)));
  std::vector<Code::Assignment> stores;
  stores.reserve(4);
  for (size_t i = 0; i < 4; ++i)
    stores.push_back({join("words[", i, ']'), low_word(counters[0][i])});
  code.assign(stores);
  // NVRTC is told not to fuse, but nothing portable tells a C compiler.
  const auto fusing = language == Language::kC ? Code::Fusing::kPrevented : Code::Fusing::kAllowed;
  write_samples<Kind::kUniform>(code, kinds, fusing);
  write_samples<Kind::kBernoulli>(code, kinds, fusing);
  write_samples<Kind::kNormal>(code, kinds, fusing);
  write_samples<Kind::kTruncatedNormal>(code, kinds, fusing);
  write_samples<Kind::kGumbel>(code, kinds, fusing);
  code.close();
  return code.text;
}

std::string fold_in_function() {
  Code code;
  code.open("void @fold_in(const float* draw, uint32_t step, float* to)");
  const Wide seed = split_mix(draw_pair(0), widen(make<Word>("step")));
  code.assign(
      {{"to[0]", from_bits(low_word(seed))}, {"to[1]", from_bits(low_word(high_word(seed)))}});
  code.line("for (int32_t i = 2; i < ", kDrawWords, "; ++i) to[i] = draw[i];");
  code.close();
  return code.text;
}

struct Helper {
  const char* name;
  /// The second is null if it is the same.
  const char *in_c, *in_cuda = nullptr;
};

/// Each calls only earlier ones.
constexpr Helper kHelpers[] = {
    {"@bits(",
     "uint32_t @bits(float x) {\n"
     "  uint32_t bits;\n"
     "  memcpy(&bits, &x, sizeof bits);\n"
     "  return bits;\n"
     "}\n",
     "uint32_t @bits(float x) { return __float_as_uint(x); }\n"},
    {"@float(",
     "float @float(uint32_t bits) {\n"
     "  float x;\n"
     "  memcpy(&x, &bits, sizeof x);\n"
     "  return x;\n"
     "}\n",
     "float @float(uint32_t bits) { return __uint_as_float(bits); }\n"},
    // By masks, as a branch would keep a C compiler from vectorising the loop.
    {"@select(",
     "float @select(int condition, float yes, float no) {\n"
     "  const uint32_t mask = 0u - (uint32_t)condition;\n"
     "  return @float((@bits(yes) & mask) | (@bits(no) & ~mask));\n"
     "}\n",
     "float @select(int condition, float yes, float no) { return condition ? yes : no; }\n"},
    {"@mul_add(",
     "float @mul_add(float a, float b, float c) {\n"
     "#ifdef FP_FAST_FMAF\n"
     "  return fmaf(a, b, c);\n"
     "#else\n"
     "  return a * b + c;\n"
     "#endif\n"
     "}\n",
     "float @mul_add(float a, float b, float c) { return fmaf(a, b, c); }\n"},
    {"@index(",
     "int32_t @index(float word, uint32_t extent) {\n"
     "  return (int32_t)(@bits(word) < extent ? @bits(word) : extent - 1);\n"
     "}\n"},
    {"@half(",
     "float @half(uint16_t half) {\n"
     "  const uint32_t size = half & 0x7FFFu;\n"
     "  const float subnormal = (float)(int32_t)size * 5.9604645e-8f;\n"
     "  const float value = @select(size < 0x400u, subnormal, @float((size << 13) + "
     "0x38000000u));\n"
     "  return @float(@bits(value) | (uint32_t)(half & 0x8000u) << 16);\n"
     "}\n"},
    // The order of `precedes`, for the element `a` at position i and `b` at position j.
    {"@precedes(",
     "int @precedes(float a, int32_t i, float b, int32_t j) {\n"
     "  if (a != a || b != b) return a != a && (b == b || i < j);\n"
     "  return a == b ? i < j : a > b;\n"
     "}\n"}};

}  // namespace

Real value_of(const Functor& functor, float constant, const Real& a, const Real& b) {
  static constexpr auto kValues = symbolic_values(math::BuiltInFunctors());
  check(functor.loops == nullptr,
        "a functor of your own has no source; write it in the built-in ops");
  return kValues[functor.index](constant, a, b);
}

std::string helpers_for(const std::string& code, Language language, NoiseKinds kinds) {
  std::string helpers;
  const auto is_called = [&](const char* name) {
    return code.find(name) != std::string::npos || helpers.find(name) != std::string::npos;
  };
  const auto define = [&](const std::string& function) {
    const char* heading = language == Language::kC ? "static inline " : "static inline __device__ ";
    helpers.insert(0, heading + function + '\n');
  };
  if (is_called("@noise(")) define(noise_function(language, kinds));
  if (is_called("@fold_in(")) define(fold_in_function());
  for (size_t i = std::size(kHelpers); i-- > 0;) {
    const auto& [name, in_c, in_cuda] = kHelpers[i];
    if (is_called(name)) define(language == Language::kCuda && in_cuda != nullptr ? in_cuda : in_c);
  }
  return helpers;
}

std::string with_prefix(const std::string& text, const std::string& prefix) {
  std::string result;
  for (const char c : text) c == '@' ? result.append(prefix) : result.append(1, c);
  return result;
}

}  // namespace dynet::source
