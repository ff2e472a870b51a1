#include "dynet_lite/nodes/random.h"

namespace dynet::detail {

Dim NoiseOp::dim_forward(Span<Dim> xs) {
  const Dim result = collapsed(xs[0], tied_);
  loop(result.size());
  const uint8_t noise = draw(1);
  if (use_ == Use::kAdded) combine<math::Add>(read(0), noise);
  if (use_ == Use::kMultiplied) combine<math::Multiply>(read(0), noise);
  return result;
}

Dim ColumnNoiseOp::dim_forward(Span<Dim> xs) {
  const Dim result({rows_}, xs[0].bd);
  loop(checked_size(result));
  draw(1);
  return result;
}

}  // namespace dynet::detail
