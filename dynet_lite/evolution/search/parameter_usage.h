#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/evolution/search/search_space.h"
#include "dynet_lite/params/perturbation.h"
#include "dynet_lite/train/communicator.h"

namespace dynet::detail {

/// How a generation's graphs read each segment, and so which weights may learn from it. Once a
/// segment was read as a constant, it learns only where the members' own weights are read too.
class ParameterUsage {
 public:
  enum class Learns { kAll, kSomeRows, kNothing };

  explicit ParameterUsage(const SearchSpace& space);

  // Any thread may call these two.
  void record(const Segment& segment, Reading reading) const { set(flag_of(segment, reading)); }
  void record_row(const Segment& table, size_t row) const { set(first_row_[table.index] + row); }

  void begin_generation();
  /// Adds what the graphs of the other ranks have read, so that the same weights learn on all.
  void all_gather(Communicator& communicator);
  /// Remembers the constants, for the generations that do not read them at all.
  void end_generation();
  void transfer_state(StateArchive& archive) { archive(was_constant_); }

  /// By the reads so far. A parameter that was frozen meanwhile learns nothing.
  Learns learns(const Segment& segment) const {
    return segment.storage->updated ? by_reads(segment) : Learns::kNothing;
  }
  /// Whether a row of a table was looked up with the members' own weights.
  bool has_row(const Segment& table, size_t row) const {
    return flags_[first_row_[table.index] + row];
  }
  /// Unless this holds, the reads make no difference.
  bool has_constants() const;

 private:
  static constexpr size_t kReadings = 3;

  static size_t flag_of(const Segment& segment, Reading reading) {
    return segment.index * kReadings + static_cast<size_t>(reading);
  }
  void set(size_t flag) const;
  bool is_constant(const Segment& segment) const;
  Learns by_reads(const Segment& segment) const;

  const SearchSpace& space_;
  /// One for each Reading of each segment, then one for each row of each table.
  mutable std::vector<std::atomic<bool>> flags_;
  std::vector<size_t> first_row_;
  std::vector<uint8_t> was_constant_;
  /// The indices of the flags that a rank has set. Kept for its memory.
  std::vector<uint64_t> message_;
};

}  // namespace dynet::detail
