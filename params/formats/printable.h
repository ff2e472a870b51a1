#pragma once

// Users' names and labels as text that is safe in a terminal, a table, XML or a Graphviz label.

#include <string>
#include <string_view>

namespace dynet::detail {

/// One line of valid UTF-8: a control character becomes a space, and a stray byte U+FFFD.
std::string printable(std::string_view text);
/// Printable text for XML, or for a label of Graphviz, which reads entities too.
std::string escape_xml(std::string_view text);

/// How many code points the printable text has.
size_t count_characters(std::string_view text);
/// At most `length` code points of the printable text, of which the last is "…" if any were cut.
std::string truncated(std::string_view text, size_t length);

}  // namespace dynet::detail
