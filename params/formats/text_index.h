#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dynet_lite/devices/dim.h"
#include "dynet_lite/params/files/file_cursor.h"

namespace dynet::detail {

/// What a text model holds and where, with its numbers still unread.
class TextIndex {
 public:
  struct Record {
    std::string kind;
    std::string name;
    Dim dim;
    size_t count = 0;
    /// Empty in older files, where gradients may or may not follow.
    std::string gradient_word;
    /// Where its numbers lie.
    uint64_t start = 0, end = 0;
  };

  explicit TextIndex(const InputFile& file);
  TextIndex(const TextIndex&) = delete;
  TextIndex& operator=(const TextIndex&) = delete;

  /// In the file's order.
  const std::vector<Record>& records() const { return records_; }
  /// Those of a kind whose names begin with `prefix`, in the file's order.
  std::vector<const Record*> under(std::string_view kind, std::string_view prefix) const;
  /// The first of that kind and name, or null.
  const Record* find(std::string_view kind, std::string_view name) const;

 private:
  std::vector<Record> records_;
  std::vector<const Record*> by_name_;
};

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Returns whether any text is left.
inline bool skip_spaces(FileCursor& cursor) {
  while (!cursor.peek().empty() && is_space(cursor.peek().front())) cursor.skip(1);
  return !cursor.peek().empty();
}

}  // namespace dynet::detail
