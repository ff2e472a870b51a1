#include "dynet_lite/evolution/search/search_space.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/keyed_word.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet::detail {
namespace {

/// The generator makes this many numbers at a time.
constexpr size_t kNoiseGroup = 64;

/// Calls visit(storage) on each updated parameter.
template <class Visit>
void for_each_updated(const ParameterCollection& model, const Visit& visit) {
  for (const auto& storage : model.parameters_list()) {
    if (storage->is_trainable()) visit(storage);
  }
  for (const auto& storage : model.lookup_parameters_list()) {
    if (storage->is_trainable()) visit(storage);
  }
}

}  // namespace

size_t columns_of(const ParameterStorageBase& parameter) {
  const Dim& dim = parameter.whole_dim();
  return parameter.table != nullptr || dim.nd >= 2 ? dim[dim.nd - 1] : 1;
}

SearchSpace::SearchSpace(const ParameterCollection& model, unsigned rank, bool aligned) {
  for_each_updated(model, [&](const auto& storage) {
    const Dim& dim = storage->whole_dim();
    const size_t columns = columns_of(*storage);
    const size_t rows = dim.size() / columns;
    const bool is_matrix = storage->table != nullptr || dim.nd == 2;
    const bool low_rank = is_matrix && (rows + columns) * rank < rows * columns;
    if (aligned) noise_size_ = (noise_size_ + kNoiseGroup - 1) / kNoiseGroup * kNoiseGroup;
    const size_t index = segments_.size();
    index_by_id_[storage->id] = index;
    segments_.push_back({storage, rows, columns, low_rank ? rank : 0, index, size_, noise_size_});
    size_ += segments_.back().size();
    noise_size_ += segments_.back().noise_size();
  });
  require(size_ > 0, "ESTrainer: the collection has no updated parameter to search; add one");
}

bool SearchSpace::matches(const ParameterCollection& model) const {
  size_t count = 0;
  bool same = true;
  for_each_updated(model, [&](const auto& storage) {
    same = same && count < segments_.size() && segments_[count].storage == storage;
    ++count;
  });
  return same && count == segments_.size();
}

bool SearchSpace::on_gpu() const { return std::ranges::any_of(segments_, &Segment::on_gpu); }

const Segment* SearchSpace::find(const ParameterStorageBase& parameter) const {
  const auto entry = index_by_id_.find(parameter.id);
  return entry != index_by_id_.end() ? &segments_[entry->second] : nullptr;
}

const Segment& SearchSpace::segment_at(uint64_t position) const {
  const auto after = std::partition_point(segments_.begin(), segments_.end(),
                                          [&](const Segment& s) { return s.first <= position; });
  return *(after - 1);
}

void SearchSpace::read_weights(float* flat) const {
  for (const Segment& segment : segments_) {
    segment.device().copy(flat + segment.offset, segment.storage->whole_values().v,
                          segment.size() * sizeof(float));
    const float decay = segment.storage->pending_decay;
    if (decay != 1) scale_vector(flat + segment.offset, segment.size(), decay);
  }
}

uint64_t SearchSpace::version() const {
  uint64_t sum = 0;
  for (const Segment& segment : segments_) sum += segment.storage->version();
  return sum;
}

uint64_t SearchSpace::checksum() const {
  uint64_t sum = 0;
  for (const Segment& segment : segments_) {
    const HostView<float> weights(segment.device(), segment.storage->whole_values().v,
                                  segment.size());
    const float decay = segment.storage->pending_decay;
    for (size_t i = 0; i < segment.size(); ++i) {
      sum += keyed_word(std::bit_cast<uint32_t>(weights[i] * decay), segment.offset + i);
    }
  }
  return sum;
}

bool SearchSpace::can_resolve(double change) const {
  const double largest = change / std::numeric_limits<float>::epsilon();
  const auto resolves = [&](const Segment& segment, size_t count) {
    const HostView<float> weights(segment.device(), segment.storage->whole_values().v, count);
    const float decay = segment.storage->pending_decay;
    return std::any_of(weights.data(), weights.data() + count,
                       [&](float weight) { return std::abs(weight * decay) < largest; });
  };
  // The first weight nearly always settles it, and a GPU need send no more.
  return resolves(segments_.front(), 1) ||
         std::ranges::any_of(
             segments_, [&](const Segment& segment) { return resolves(segment, segment.size()); });
}

}  // namespace dynet::detail
