#include "dynet_lite/evolution/search/parameter_usage.h"

#include <algorithm>

namespace dynet::detail {

ParameterUsage::ParameterUsage(const SearchSpace& space)
    : space_(space), was_constant_(space.segments().size()) {
  size_t count = space.segments().size() * kReadings;
  for (const Segment& segment : space.segments()) {
    first_row_.push_back(count);
    if (segment.storage->table != nullptr) count += segment.columns;
  }
  flags_ = std::vector<std::atomic<bool>>(count);
}

void ParameterUsage::begin_generation() {
  for (std::atomic<bool>& flag : flags_) flag.store(false, std::memory_order_relaxed);
}

void ParameterUsage::all_gather(Communicator& communicator) {
  message_.clear();
  for (size_t flag = 0; flag < flags_.size(); ++flag) {
    if (flags_[flag]) message_.push_back(flag);
  }
  const auto transfer = [&](unsigned /*rank*/, StateArchive& archive) {
    archive.list(message_, flags_.size());
    for (const uint64_t flag : message_) set(flag);
  };
  communicator.all_gather("a generation", transfer, describe_nothing);
}

void ParameterUsage::end_generation() {
  for (const Segment& segment : space_.segments()) {
    was_constant_[segment.index] = by_reads(segment) != Learns::kAll;
    // The Trainer must know too, even if only another rank has read it.
    if (was_constant_[segment.index] != 0) segment.storage->mark_read(false);
  }
}

bool ParameterUsage::has_constants() const {
  return std::ranges::any_of(space_.segments(), [&](const Segment& s) { return is_constant(s); });
}

void ParameterUsage::set(size_t flag) const {
  // Threads that only read a flag share its cache line.
  if (!flags_.at(flag)) flags_[flag] = true;
}

bool ParameterUsage::is_constant(const Segment& segment) const {
  return was_constant_[segment.index] != 0 || flags_[flag_of(segment, Reading::kConstant)];
}

ParameterUsage::Learns ParameterUsage::by_reads(const Segment& segment) const {
  if (!is_constant(segment) || flags_[flag_of(segment, Reading::kWhole)]) return Learns::kAll;
  return flags_[flag_of(segment, Reading::kRows)] ? Learns::kSomeRows : Learns::kNothing;
}

}  // namespace dynet::detail
