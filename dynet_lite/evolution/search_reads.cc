#include "dynet_lite/evolution/search_reads.h"

namespace dynet::detail {
namespace {

constexpr size_t kReadings = 3;

size_t mark_of(size_t segment, Reading reading) {
  return segment * kReadings + static_cast<size_t>(reading);
}

}  // namespace

SearchReads::SearchReads(const SearchSpace& space)
    : space_(space), was_constant_(space.segments().size()) {
  size_t count = space.segments().size() * kReadings;
  for (const Segment& segment : space.segments()) {
    first_row_.push_back(count);
    if (segment.is_table) count += segment.columns;
  }
  marks_ = std::vector<std::atomic<bool>>(count);
}

void SearchReads::clear() {
  for (std::atomic<bool>& mark : marks_) mark.store(false, std::memory_order_relaxed);
}

void SearchReads::set(size_t mark) const {
  // Threads that only read a mark share its cache line.
  if (!marks_.at(mark)) marks_[mark] = true;
}

void SearchReads::note(size_t segment, Reading reading) const { set(mark_of(segment, reading)); }

void SearchReads::note_rows(size_t segment, Span<uint32_t> rows) const {
  for (const uint32_t row : rows) set(first_row_[segment] + row);
}

bool SearchReads::has(size_t segment, Reading reading) const {
  return marks_[mark_of(segment, reading)];
}

SearchReads::Learns SearchReads::by_reads(size_t segment) const {
  const bool constant = was_constant_[segment] != 0 || has(segment, Reading::kConstant);
  if (!constant || has(segment, Reading::kWhole)) return Learns::kAll;
  return has(segment, Reading::kRows) ? Learns::kSomeRows : Learns::kNothing;
}

SearchReads::Learns SearchReads::learns(size_t segment) const {
  return space_.segments()[segment].storage->updated ? by_reads(segment) : Learns::kNothing;
}

void SearchReads::remember() {
  for (size_t i = 0; i < was_constant_.size(); ++i) {
    was_constant_[i] = by_reads(i) != Learns::kAll;
    // The Trainer must know too, even if only another rank has read it.
    if (was_constant_[i] != 0) space_.segments()[i].storage->mark_read(false);
  }
}

bool SearchReads::has_constants() const {
  for (size_t i = 0; i < was_constant_.size(); ++i) {
    if (was_constant_[i] != 0 || has(i, Reading::kConstant)) return true;
  }
  return false;
}

void SearchReads::list_marks(std::vector<uint64_t>& marks) const {
  marks.clear();
  for (size_t mark = 0; mark < marks_.size(); ++mark) {
    if (marks_[mark]) marks.push_back(mark);
  }
}

}  // namespace dynet::detail
