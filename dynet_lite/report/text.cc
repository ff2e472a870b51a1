#include "dynet_lite/report/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/output_file.h"

namespace dynet::detail {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

struct Character {
  char32_t code;
  /// In bytes; 0 if they are not the UTF-8 of a character that XML allows.
  size_t length;
};

Character first_character(std::string_view text) {
  constexpr char32_t kSmallestOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (starts_character(byte)) return {};
    code = code << 6 | (byte & 0x3F);
  }
  const bool reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
  if (code < kSmallestOfLength[length] || code > 0x10FFFF || reserved) return {};
  return {code, length};
}

}  // namespace

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (length == 0) {
      clean += "\uFFFD";
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      clean += ' ';
    } else {
      clean += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return clean;
}

std::string as_markup(std::string_view text) {
  std::string markup;
  for (const char c : printable(text)) {
    const bool special = std::string_view("&<>\"'\\").find(c) != std::string_view::npos;
    markup += special ? "&#" + std::to_string(c) + ';' : std::string(1, c);
  }
  return markup;
}

size_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string shortened(std::string_view text, size_t length) {
  if (length_of(text) <= length) return std::string(text);
  size_t end = 0;
  for (size_t kept = 1; kept < length; ++kept) {
    for (++end; !starts_character(text[end]);) ++end;
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string duration_text(double seconds) {
  if (seconds < 59.95) return join(std::fixed, std::setprecision(1), seconds, " s");
  const long long whole = std::llround(std::min(seconds, 1e15));
  if (whole < 3600)
    return join(whole / 60, " min ", std::setfill('0'), std::setw(2), whole % 60, " s");
  return join(whole / 3600, " h ", std::setfill('0'), std::setw(2), whole / 60 % 60, " min");
}

std::string rate_text(double steps_a_second) {
  if (steps_a_second < 1)
    return join(std::fixed, std::setprecision(1), 1 / steps_a_second, " s/step");
  const int decimals = steps_a_second < 100 ? 1 : 0;
  return join(std::fixed, std::setprecision(decimals), steps_a_second, " steps/s");
}

void write_whole_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace dynet::detail
