#include "dynet_lite/ops/moments.h"

#include "dynet_lite/engine/composing.h"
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

Expression deviation(const char* name, const Expression& x, AxisSet axes, unsigned count = 0) {
  return map(name, "root_of_squares", moment(name, centered(name, x, axes, count), axes, 2, count));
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
  const Expression spread = map(name, "root_of_squares", moment(name, offsets, kAllButBatch, 2));
  return map(name, "add", map(name, "cmult", gain, cdiv(offsets, spread + 1e-8F)), bias);
}

Expression weight_norm(const Expression& w, const Expression& gain) {
  const char* name = "weight_norm";
  require(dim_of(name, gain).batch_size() == 1, name, ": the gain ", gain.dim(),
          " is not a scalar; give it the shape {1}");
  const Expression norm = sqrt(sum_over(name, map(name, "square", w), kAllButBatch));
  return map(name, "cmult", w, map(name, "cdiv", gain, norm));
}

}  // namespace dynet
