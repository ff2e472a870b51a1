#include "dynet_lite/devices/layout.h"

#include <algorithm>
#include <set>

namespace dynet::detail {

void Layout::add_loop(uint32_t steps, uint32_t step_stride) {
  if (steps == 1) return;
  if (rank > 0 && step_stride == size_t{extent[rank - 1]} * stride[rank - 1]) {
    extent[rank - 1] *= steps;
    return;
  }
  extent[rank] = steps;
  stride[rank++] = step_stride;
}

size_t Layout::size() const {
  size_t steps = 1;
  for (uint32_t i = 0; i < rank; ++i) steps *= extent[i];
  return steps;
}

bool Layout::is_dense(size_t operand_size) const {
  return rank <= 1 && offset == 0 && stride[0] == 1 && extent[0] == operand_size;
}

bool Layout::may_revisit() const {
  // No element comes twice if each loop steps past all that the loops of shorter stride can reach.
  for (uint32_t i = 0; i < rank; ++i) {
    size_t reach = 0;
    for (uint32_t j = 0; j < rank; ++j) {
      if (j != i && stride[j] <= stride[i]) reach += size_t{extent[j] - 1} * stride[j];
    }
    if (stride[i] <= reach) return true;
  }
  return false;
}

Layout Layout::broadcast(const Dim& operand, const Dim& full) {
  Layout layout;
  uint32_t step = 1;
  for (unsigned axis = 0; axis < std::max(operand.nd, full.nd); ++axis) {
    layout.add_loop(full[axis], operand[axis] == 1 ? 0 : step);
    step *= operand[axis];
  }
  layout.add_loop(full.bd, operand.bd == 1 ? 0 : step);
  return layout;
}

std::vector<size_t> common_extents(size_t steps, Span<const Layout*> layouts) {
  std::set<size_t> spans = {1, steps};
  for (const Layout* layout : layouts) {
    size_t span = 1;
    for (uint32_t i = 0; layout != nullptr && i < layout->rank; ++i)
      spans.insert(span *= layout->extent[i]);
  }
  std::vector<size_t> extents;
  for (auto inner = spans.begin(), outer = std::next(inner); outer != spans.end();
       inner = outer++) {
    if (*outer % *inner != 0) return {steps};
    extents.push_back(*outer / *inner);
  }
  return extents;
}

size_t stride_at(const Layout* layout, size_t span) {
  if (layout == nullptr) return span;
  uint32_t loop = 0;
  for (; span >= layout->extent[loop]; ++loop) span /= layout->extent[loop];
  return span * layout->stride[loop];
}

}  // namespace dynet::detail
