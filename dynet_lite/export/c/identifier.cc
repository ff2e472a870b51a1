#include "dynet_lite/export/c/identifier.h"

#include <string_view>

namespace dynet::detail {
namespace {

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float "
    "for"
    " friend goto if inline int linux long main mutable namespace new noexcept not not_eq nullptr"
    " operator or or_eq private protected public register reinterpret_cast requires restrict return"
    " short signed sizeof static static_assert static_cast std struct switch template this"
    " thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual"
    " void volatile while xor xor_eq ";

/// Each is also taken with an f or an l after it.
constexpr std::string_view kLibraryFunctions =
    " abs acos acosh asin asinh atan atan2 atanh basename bcmp bcopy bzero cbrt ceil copysign cos"
    " cosh div drem erf erfc exit exp exp10 exp2 expm1 fabs fdim ffs finite floor fma fmax fmin "
    "fmod"
    " fpclassify free frexp gamma hypot ilogb index isfinite isinf isnan isnormal j0 j1 jn ldexp"
    " lgamma llrint llround log log10 log1p log2 logb lrint lround malloc memchr memcmp memcpy"
    " memmove memset modf nan nearbyint nextafter pow printf rand random remainder remquo rindex "
    "rint"
    " round scalb scalbn select signbit sin sincos sinh sqrt strcat strchr strcmp strcpy strdup"
    " strerror strlen strncmp strncpy strstr strtok tan tanh tgamma trunc y0 y1 yn ";

bool is_in(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ') != std::string_view::npos;
}

bool is_lowercase(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::string c_identifier(const std::string& wanted) {
  // Names that begin with an underscore, or have two in a row, are reserved.
  std::string name;
  bool is_like_a_macro = true;
  for (const char c : wanted) {
    is_like_a_macro = is_like_a_macro && !is_lowercase(c);
    if (is_lowercase(c) || is_digit(c) || (c >= 'A' && c <= 'Z')) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "net";
  if (is_digit(name[0])) return "net_" + name;
  const bool has_suffix = name.ends_with('f') || name.ends_with('l');
  const bool is_taken = is_in(kKeywords, name) || is_in(kLibraryFunctions, name) ||
                        (has_suffix && is_in(kLibraryFunctions, name.substr(0, name.size() - 1))) ||
                        name.ends_with("_t") ||
                        (is_like_a_macro && (name.find('_') != std::string::npos ||
                                             is_in(" INFINITY MAXFLOAT NAN NULL ", name)));
  return is_taken ? name + "_net" : name;
}

}  // namespace dynet::detail
