#include "dynet_lite/ops/moments.h"

#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"

namespace dynet {

using namespace detail;

namespace {

using Axes = SumOp::Axes;

/// Divides by `count` unless that is 0.
Expression mean(const char* name, const Expression& x, AxisSet axes, unsigned count, Axes summed) {
  return count == 0 ? mean_over(name, x, axes, summed)
                    : sum_over(name, x, axes, summed) / static_cast<float>(count);
}

Expression power(const char* name, const Expression& x, unsigned order) {
  require(order >= 1, name, ": the order is 0; give 1 or more");
  if (order == 1) return x;
  if (order <= 3) return map(name, order == 2 ? "square" : "cube", x);
  return map(name, "whole_power", x, static_cast<float>(order));
}

Expression moment(const char* name, const Expression& x, AxisSet axes, unsigned order,
                  unsigned count = 0) {
  return mean(name, power(name, x, order), axes, count, Axes::kDropped);
}

Expression centered(const char* name, const Expression& x, AxisSet axes, unsigned count = 0) {
  return map(name, "subtract", x, mean(name, x, axes, count, Axes::kKept));
}

/// The axes are kept.
Expression root_mean_square(const char* name, const Expression& x, AxisSet axes,
                            unsigned count = 0) {
  const Expression unit = unit_of(name, x, axes);
  const Expression squares = mean(name, square(cdiv(x, unit)), axes, count, Axes::kKept);
  return cmult(map(name, "root_of_squares", squares), unit);
}

Expression deviation(const char* name, const Expression& x, AxisSet axes, unsigned count = 0) {
  return drop_axes(name, root_mean_square(name, centered(name, x, axes, count), axes, count), axes);
}

}  // namespace

Expression moment_elems(const Expression& x, unsigned order) {
  return moment("moment_elems", x, kAllButBatch, order);
}
Expression moment_batches(const Expression& x, unsigned order) {
  return moment("moment_batches", x, kBatchOnly, order);
}
Expression moment_dim(const Expression& x, const std::vector<unsigned>& axes, unsigned order,
                      bool batch, unsigned count) {
  return moment("moment_dim", x, axis_set("moment_dim", x, axes, batch), order, count);
}

Expression std_elems(const Expression& x) { return deviation("std_elems", x, kAllButBatch); }
Expression std_batches(const Expression& x) { return deviation("std_batches", x, kBatchOnly); }
Expression std_dim(const Expression& x, const std::vector<unsigned>& axes, bool batch,
                   unsigned count) {
  return deviation("std_dim", x, axis_set("std_dim", x, axes, batch), count);
}

Expression layer_norm(const Expression& x, const Expression& gain, const Expression& bias) {
  const char* name = "layer_norm";
  const Expression offsets = centered(name, x, kAllButBatch);
  const Expression spread = root_mean_square(name, offsets, kAllButBatch);
  return map(name, "add", map(name, "cmult", gain, cdiv(offsets, spread + 1e-8F)), bias);
}

Expression weight_norm(const Expression& w, const Expression& gain) {
  const char* name = "weight_norm";
  require(dim_of(name, gain).batch_size() == 1, name, ": the gain ", gain.dim(),
          " is not a scalar; give it the shape {1}");
  return map(name, "cmult", gain, cdiv(w, norm_of(name, w)));
}

}  // namespace dynet
