#pragma once

#include <cstddef>
#include <vector>

namespace dynet {

/// A set of the rows of a table, in order of insertion. It allocates only when it is made.
class RowSet {
 public:
  /// An empty set, for a table of that many rows.
  explicit RowSet(size_t table_rows) : present_(table_rows) { rows_.reserve(table_rows); }

  /// Adds a row, unless it is there.
  void insert(unsigned row) {
    if (present_.at(row)) return;
    present_[row] = true;
    rows_.push_back(row);
  }
  /// Removes every row.
  void clear() {
    for (const unsigned row : rows_) present_[row] = false;
    rows_.clear();
  }

  /// 1 if the row is in the set, and otherwise 0.
  size_t count(unsigned row) const { return row < present_.size() && present_[row] ? 1 : 0; }
  size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  const unsigned* data() const { return rows_.data(); }
  std::vector<unsigned>::const_iterator begin() const { return rows_.begin(); }
  std::vector<unsigned>::const_iterator end() const { return rows_.end(); }

 private:
  std::vector<bool> present_;
  std::vector<unsigned> rows_;
};

}  // namespace dynet
