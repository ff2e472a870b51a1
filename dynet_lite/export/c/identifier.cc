#include "dynet_lite/export/c/identifier.h"

#include <string_view>

namespace dynet::detail {
namespace {

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class"
    " co_await co_return co_yield compl complex concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum errno explicit"
    " export extern false float for friend goto if inline int linux long main math_errhandling"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected"
    " public register reinterpret_cast requires restrict return short signed signgam sizeof"
    " static static_assert static_cast std struct switch template this thread_local throw true"
    " try typedef typeid typename typeof union unix unsigned using virtual void volatile while"
    " xor xor_eq ";

/// Each is also taken with an f or an l after it.
constexpr std::string_view kLibraryFunctions =
    " abort abs acos acosh aligned_alloc alloca asin asinh atan atan2 atanh atof atoi atol"
    " basename bcmp bcopy bzero cabs cacos cacosh calloc carg casin casinh catan catanh cbrt"
    " ccos ccosh ceil cexp cimag clog conj copysign cos cosh cpow cproj creal csin csinh csqrt"
    " ctan ctanh div drem erf erfc exit exp exp10 exp2 expm1 fabs fdim ffs finite floor fma fmax"
    " fmin fmod fork fpclassify fprintf fputc fputs fread free frexp fscanf fwrite gamma getc"
    " getchar getenv hypot ilogb imaxabs index isalnum isalpha isascii isblank iscntrl isdigit"
    " isfinite isgraph isgreater isgreaterequal isinf isless islessequal islessgreater islower"
    " isnan isnormal isprint ispunct isspace isunordered isupper isxdigit j0 j1 jn labs ldexp"
    " lgamma llabs llrint llround log log10 log1p log2 logb lrint lround malloc memccpy memchr"
    " memcmp memcpy memmem memmove mempcpy memrchr memset modf nan nearbyint nextafter nextdown"
    " nexttoward nextup pow printf putc putchar puts qsort rand random realloc remainder remquo"
    " rindex rint round roundeven scalb scalbln scalbn scanf select signbit significand sin"
    " sincos sinh snprintf sprintf sqrt srand sscanf stpcpy stpncpy strcasecmp strcat strchr"
    " strcmp strcoll strcpy strcspn strdup strerror strftime strlen strncasecmp strncat strncmp"
    " strncpy strndup strnlen strpbrk strrchr strsep strsignal strspn strstr strtok strxfrm"
    " system tan tanh tgamma toascii tolower toupper trunc vfprintf vfscanf vprintf vscanf"
    " vsnprintf vsprintf vsscanf y0 y1 yn ";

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
