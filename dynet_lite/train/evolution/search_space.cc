#include "dynet_lite/train/evolution/search_space.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/train/evolution/vector_ops.h"

namespace dynet::detail {
namespace {

/// The generator makes this many numbers at a time.
constexpr size_t kNoiseGroup = 64;

/// Calls visit(storage, whether it is a table) on each updated parameter.
template <class Visit>
void for_each_updated(const ParameterCollection& model, const Visit& visit) {
  for (const auto& storage : model.parameters_list()) {
    if (storage->updated) visit(storage, false);
  }
  for (const auto& storage : model.lookup_parameters_list()) {
    if (storage->updated) visit(storage, true);
  }
}

}  // namespace

SearchSpace::SearchSpace(const ParameterCollection& model, unsigned rank, bool aligned) {
  for_each_updated(model, [&](const auto& storage, bool table) {
    require(storage->device->type == DeviceType::CPU, "ESTrainer: ", storage->name, " is on ",
            storage->device->name, "; put the searched parameters on the CPU");
    const Dim& dim = storage->whole_dim();
    const size_t columns = table || dim.nd >= 2 ? dim[dim.nd - 1] : 1;
    const size_t rows = dim.size() / columns;
    const bool factored = (table || dim.nd == 2) && (rows + columns) * rank < rows * columns;
    if (aligned) noise_size_ = (noise_size_ + kNoiseGroup - 1) / kNoiseGroup * kNoiseGroup;
    by_id_.emplace_back(storage->id, segments_.size());
    segments_.push_back({storage, rows, columns, factored ? rank : 0, size_, noise_size_});
    size_ += segments_.back().size();
    noise_size_ += segments_.back().noise_size();
  });
  require(size_ > 0, "ESTrainer: the collection has no updated parameter to search; add one");
  std::sort(by_id_.begin(), by_id_.end());
}

bool SearchSpace::matches(const ParameterCollection& model) const {
  size_t count = 0;
  bool same = true;
  for_each_updated(model, [&](const auto& storage, bool /*table*/) {
    same = same && count < segments_.size() && segments_[count].storage == storage;
    ++count;
  });
  return same && count == segments_.size();
}

const Segment* SearchSpace::find(const ParameterStorageBase& parameter) const {
  const auto entry =
      std::lower_bound(by_id_.begin(), by_id_.end(), std::pair{parameter.id, size_t{0}});
  if (entry == by_id_.end() || entry->first != parameter.id) return nullptr;
  return &segments_[entry->second];
}

size_t SearchSpace::segment_at(uint64_t position) const {
  const auto after = std::partition_point(segments_.begin(), segments_.end(),
                                          [&](const Segment& s) { return s.first <= position; });
  return after - segments_.begin() - 1;
}

void SearchSpace::read_weights(float* flat) const {
  for (const Segment& segment : segments_) {
    std::copy_n(segment.storage->whole_values().v, segment.size(), flat + segment.offset);
    const float decay = segment.storage->pending_decay;
    if (decay != 1) scale_vector(flat + segment.offset, segment.size(), decay);
  }
}

void SearchSpace::add_to_weights(const float* flat) const {
  for (const Segment& segment : segments_) {
    add_scaled(segment.storage->whole_values().v, flat + segment.offset, segment.size(),
               1 / segment.storage->pending_decay);
  }
}

void SearchSpace::subtract_from_gradient(const float* flat) const {
  for (const Segment& segment : segments_) {
    add_scaled(segment.storage->whole_gradient().v, flat + segment.offset, segment.size(), -1);
    segment.storage->mark_whole_gradient();
  }
}

void SearchSpace::take_gradient(float* flat) const {
  for (const Segment& segment : segments_) {
    std::copy_n(segment.storage->whole_gradient().v, segment.size(), flat + segment.offset);
    segment.storage->clear();
  }
}

bool SearchSpace::can_resolve(double change) const {
  const double largest = change / std::numeric_limits<float>::epsilon();
  return std::any_of(segments_.begin(), segments_.end(), [&](const Segment& segment) {
    const float* weights = segment.storage->whole_values().v;
    const float decay = segment.storage->pending_decay;
    return std::any_of(weights, weights + segment.size(),
                       [&](float weight) { return std::abs(weight * decay) < largest; });
  });
}

}  // namespace dynet::detail
