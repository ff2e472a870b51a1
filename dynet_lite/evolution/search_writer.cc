#include "dynet_lite/evolution/search_writer.h"

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/devices/tensor_tools.h"

namespace dynet::detail {
namespace {

using Learns = SearchReads::Learns;

/// A null device stands for host memory.
Tensor stretch_of(const float* numbers, size_t count, Device* device) {
  return {Dim({static_cast<unsigned>(count)}), const_cast<float*>(numbers), device,
          DeviceMempool::NONE};
}

}  // namespace

void SearchWriter::add_to_weights(const float* flat) const {
  for (size_t i = 0; i < space_.segments().size(); ++i) {
    const Learns learns = reads_.learns(i);
    if (learns == Learns::kNothing) continue;
    const Segment& segment = space_.segments()[i];
    ParameterStorageBase& parameter = *segment.storage;
    const size_t run = learns == Learns::kAll ? segment.size() : segment.rows;
    for (size_t first = 0; first < segment.size(); first += run) {
      if (learns == Learns::kSomeRows && !reads_.has_row(i, first / run)) continue;
      mix(stretch_of(parameter.whole_values().v + first, run, parameter.device), 1,
          stretch_of(flat + segment.offset + first, run, nullptr), 1 / parameter.pending_decay);
    }
    parameter.mark_weights_changed();
  }
}

void SearchWriter::subtract_from_gradient(const float* flat) {
  add_to_gradient([&](Span<float*> targets) {
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] == nullptr) continue;
      const Segment& segment = space_.segments()[i];
      mix(stretch_of(targets[i], segment.size(), &segment.device()), 1,
          stretch_of(flat + segment.offset, segment.size(), nullptr), -1);
    }
  });
}

void SearchWriter::add_to_gradient(FunctionRef<void(Span<float*>)> add) {
  const std::vector<Segment>& segments = space_.segments();
  // For the tables of which only some rows learn.
  std::vector<Buffer> staging;
  targets_.assign(segments.size(), nullptr);
  for (size_t i = 0; i < segments.size(); ++i) {
    if (reads_.learns(i) == Learns::kAll) {
      targets_[i] = segments[i].storage->whole_gradient().v;
      segments[i].storage->mark_whole_gradient();
    } else if (reads_.learns(i) == Learns::kSomeRows) {
      staging.push_back(Buffer::zeros(segments[i].device(), segments[i].size()));
      targets_[i] = staging.back().floats();
    }
  }
  add(targets_);
  for (size_t i = 0; i < segments.size(); ++i) {
    if (reads_.learns(i) != Learns::kSomeRows) continue;
    auto& table = static_cast<LookupParameterStorage&>(*segments[i].storage);
    const size_t length = segments[i].rows;
    for (unsigned row = 0; row < segments[i].columns; ++row) {
      if (!reads_.has_row(i, row)) continue;
      table.accumulate_grad(
          row, {table.dim, targets_[i] + row * length, table.device, DeviceMempool::NONE});
    }
  }
}

}  // namespace dynet::detail
