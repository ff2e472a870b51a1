#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/evolution/search_space.h"
#include "dynet_lite/params/perturbation.h"
#include "dynet_lite/train/state_archive.h"

namespace dynet::detail {

/// How a generation's graphs read each segment, and so which weights may learn from it. Once a
/// segment was read as a constant, it learns only where the members' own weights are read too.
class SearchReads {
 public:
  enum class Learns { kAll, kSomeRows, kNothing };

  explicit SearchReads(const SearchSpace& space);

  /// Starts a generation.
  void clear();
  // Any thread may call these two.
  void note(size_t segment, Reading reading) const;
  void note_rows(size_t segment, Span<uint32_t> rows) const;
  /// Ends a generation, and remembers its constants for those that do not read them at all.
  void remember();
  void transfer_state(StateArchive& archive) { archive(was_constant_); }

  /// By the reads so far. A parameter that was frozen meanwhile learns nothing.
  Learns learns(size_t segment) const;
  /// Whether a row of a table was looked up with the members' own weights.
  bool has_row(size_t segment, size_t row) const { return marks_[first_row_[segment] + row]; }
  /// Unless this holds, the reads make no difference.
  bool has_constants() const;

  // The reads as numbers, for another process.
  void list_marks(std::vector<uint64_t>& marks) const;
  void add_mark(uint64_t mark) const { set(mark); }

 private:
  Learns by_reads(size_t segment) const;
  bool has(size_t segment, Reading reading) const;
  void set(size_t mark) const;

  const SearchSpace& space_;
  /// One for each Reading of each segment, then one for each row of each table.
  mutable std::vector<std::atomic<bool>> marks_;
  std::vector<size_t> first_row_;
  std::vector<uint8_t> was_constant_;
};

}  // namespace dynet::detail
