#include "dynet_lite/evolution/search/column_masks.h"

#include <algorithm>

#include "dynet_lite/devices/util/keyed_word.h"

namespace dynet::detail {

ColumnMasks::ColumnMasks(const SearchSpace& space, const ColumnFractions& fractions,
                         const ColumnWeights& weights, uint64_t seed)
    : space_(space), by_direction_(fractions.by_example < 1) {
  if (fractions.keeps_all() && weights.empty()) return;
  masks_.resize(space.segments().size());
  for (size_t i = 0; i < masks_.size(); ++i) {
    const Segment& segment = space.segments()[i];
    if (segment.columns == 1) continue;
    const auto given = weights.find(segment.storage->id);
    masks_[i] = Mask{ColumnSampler(segment.columns, fractions,
                                   given != weights.end() ? given->second : std::vector<float>(),
                                   keyed_word(seed, i))};
  }
}

void ColumnMasks::draw(uint64_t generation, size_t directions) {
  const size_t sets = by_direction_ ? directions : 1;
  for (std::optional<Mask>& mask : masks_) {
    if (!mask) continue;
    const size_t columns = mask->sampler.columns();
    mask->kept.assign(sets * columns, false);
    for (size_t set = 0; set < sets; ++set) {
      for (const unsigned column : mask->sampler.example_set(generation, set)) {
        mask->kept[set * columns + column] = true;
      }
    }
  }
}

void ColumnMasks::apply(size_t direction, uint64_t first, size_t count, float* noise) const {
  if (masks_.empty()) return;
  for (size_t i = space_.segment_at(first).index; i < masks_.size(); ++i) {
    const Segment& segment = space_.segments()[i];
    if (segment.first >= first + count) break;
    const std::optional<Mask>& mask = masks_[i];
    if (!mask) continue;
    // At low rank a column of the weights is a row of B, and so one number in each of B's columns.
    const uint64_t origin = segment.first + segment.rank * segment.rows;
    const size_t run = segment.rank > 0 ? 1 : segment.rows;
    const size_t set = by_direction_ ? direction * segment.columns : 0;
    const uint64_t end = std::min(first + count, segment.first + segment.noise_size());
    for (uint64_t position = std::max(first, origin); position < end;) {
      const size_t index = (position - origin) / run;
      const uint64_t next = std::min(end, origin + (index + 1) * run);
      if (!mask->kept[set + index % segment.columns]) {
        std::fill(noise + (position - first), noise + (next - first), 0.F);
      }
      position = next;
    }
  }
}

}  // namespace dynet::detail
