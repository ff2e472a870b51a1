#include "dynet_lite/nodes/indices.h"

#include <algorithm>

#include "dynet_lite/devices/device_manager.h"

namespace dynet::detail {

ChoiceOp::ChoiceOp(float least) : least_(least) {
  device = &host_device();
  crosses_devices = true;
}

Dim ChoiceOp::dim_forward(Span<Dim> xs) {
  keep_type();
  return without_axis(xs[0], 0);
}

void ChoiceOp::forward(Call& call) const {
  for (const float best : Span(call.x(1), call.copies * size())) {
    check<std::runtime_error>(best >= least_, "a column's best score is ", best,
                              ", so it has no choice; set_check_validity(true) finds the cause");
  }
  std::copy_n(call.indices(0), call.copies * size(), call.out_indices());
}

CheckedIndicesOp::CheckedIndicesOp(uint32_t limit) {
  type = argument_types[0] = DType::kIndex;
  index_limit = limit;
  device = &host_device();
}

void CheckedIndicesOp::forward(Call& call) const {
  const Span indices(call.indices(0), call.copies * size());
  check_in_range(indices, index_limit);
  std::ranges::copy(indices, call.out_indices());
}

ToFloatOp::ToFloatOp(Device* target) {
  argument_types[0] = DType::kIndex;
  device = target;
  needs_host = stops_gradient = true;
}

void ToFloatOp::forward(Call& call) const {
  std::copy_n(call.indices(0), call.copies * size(), call.out);
}

void check_in_range(Span<unsigned> indices, unsigned limit) {
  for (const unsigned index : indices) {
    check(index < limit, "the index ", index, " is out of range for size ", limit, "; use 0 to ",
          limit - 1);
  }
}

}  // namespace dynet::detail
