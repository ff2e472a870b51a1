#pragma once

#include "dynet_lite/devices/cpu/host_memory.h"
#include "dynet_lite/devices/recorder.h"
#include "dynet_lite/devices/trace.h"

namespace dynet::cpu {

/// Runs a trace for several members at once. Each float becomes a row with a lane for each member,
/// so a scalar's arithmetic fills a vector, and a product needs no shuffle. No member's result
/// depends on the others'.
class MemberLanes final : public detail::MemberKernel {
 public:
  /// The trace must outlive it.
  MemberLanes(HostMemoryDevice& device, const detail::Trace& trace);
  void run(size_t members, Span<Input> inputs, float* out) override;

 private:
  /// Makes the executable for rows of that many lanes.
  void compile(size_t width);
  /// Appends the steps from `next` on, up to the end of the loop that they are in.
  void append_steps(size_t& next, detail::Recorder& recorder);
  void append(const detail::Trace::Fill& fill, detail::Recorder& recorder);
  void append(const detail::Runs& runs, detail::Recorder& recorder);
  void append(const detail::Program& program, detail::Recorder& recorder);
  void append(const detail::Trace::Noise& noise, detail::Recorder& recorder);
  void append(const detail::Trace::FoldIn& fold, detail::Recorder& recorder);
  void append(const detail::Product& product, detail::Recorder& recorder);
  void append(const detail::Trace::Select& select, detail::Recorder& recorder);
  void append(const detail::Trace::Rank& rank, detail::Recorder& recorder);
  void append_loop(const detail::Loop& loop, size_t& next, detail::Recorder& recorder);
  /// The row of an element of the trace.
  float* row(const void* element) const;
  /// Puts the values of `count` members from `first` on in the lanes.
  void load(Span<float> array, const Input& input, size_t first, size_t count);

  HostMemoryDevice& device_;
  const detail::Trace& trace_;
  const detail::Trace::Placement placement_;
  /// By array. Those that are not 0 are packed.
  const std::vector<size_t> matrix_rows_;
  const bool has_loop_;
  size_t width_ = 0;
  float* rows_ = nullptr;
  detail::Executable executable_;
};

}  // namespace dynet::cpu
