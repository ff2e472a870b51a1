#include "dynet_lite/params/formats/printable.h"

#include <numeric>
#include <vector>

#include <nlohmann/json.hpp>

namespace dynet::detail {
namespace {

std::vector<std::string> printable_characters(std::string_view text) {
  using nlohmann::json;
  const json valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  std::vector<std::string> characters;
  for (const char byte : valid.get_ref<const std::string&>()) {
    const bool continues = (byte & 0xC0) == 0x80;
    (continues ? characters.back() : characters.emplace_back()) += byte;
  }
  // UTF-8 sorts as its code points do.
  for (std::string& c : characters) {
    if (c < " " || (c >= "\x7F" && c < "\u00A0")) c = " ";
    if (c == "\uFFFE" || c == "\uFFFF") c = "\uFFFD";  // XML forbids these two.
  }
  return characters;
}

}  // namespace

std::string printable(std::string_view text) { return truncated(text, text.size()); }

std::string escape_xml(std::string_view text) {
  std::string markup;
  for (const std::string& c : printable_characters(text)) {
    markup += c.find_first_of("&<>\"'\\") == 0 ? "&#" + std::to_string(c[0]) + ';' : c;
  }
  return markup;
}

size_t count_characters(std::string_view text) { return printable_characters(text).size(); }

std::string truncated(std::string_view text, size_t length) {
  std::vector<std::string> characters = printable_characters(text);
  if (characters.size() > length) {
    characters.resize(length > 0 ? length - 1 : 0);
    characters.emplace_back("…");
  }
  return std::accumulate(characters.begin(), characters.end(), std::string());
}

}  // namespace dynet::detail
