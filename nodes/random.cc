#include "dynet_lite/nodes/random.h"

namespace dynet::detail {

Dim NoiseOp::dim_forward(Span<Dim> xs) {
  const Dim result = collapsed(xs[0], tied_);
  loop(result.size());
  const uint8_t noise = draw(1, distribution_);
  if (use_ != Use::kAlone)
    apply(find_functor(use_ == Use::kAdded ? "add" : "cmult"), read(0), noise);
  return result;
}

Dim ColumnNoiseOp::dim_forward(Span<Dim> xs) {
  const Dim result({rows_}, xs[0].bd);
  loop(checked_size(name, result));
  draw(1, distribution_);
  return result;
}

}  // namespace dynet::detail
