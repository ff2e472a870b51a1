#include "dynet_lite/ops/losses.h"

#include <algorithm>

#include "dynet_lite/nodes/selection.h"
#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/elementwise.h"
#include "dynet_lite/ops/inputs.h"

namespace dynet {

using namespace detail;

namespace {

using Lists = std::vector<std::vector<unsigned>>;

Expression sum_violations(const char* name, const Expression& x, const Expression& labels,
                          unsigned axis, SelectOp::Indices kind, float margin) {
  const Expression correct = add<SelectOp>(name, {x, labels}, axis, kind);
  const Expression violations = rectify(map(name, "subtract", x, correct) + margin);
  const Expression others = 1.F - add<MarkOp>(name, {x, labels}, axis);
  return sum_over(name, map(name, "masked", violations, others, 0.F), AxisSet{1} << axis);
}

template <class Labels>
Expression vector_hinge(const Expression& x, const Labels& labels, float margin) {
  const char* name = "hinge";
  const unsigned rows = vector_length(name, x);
  return all_or_nothing(name, x, [&] {
    return sum_violations(name, x, add_indices(name, *x.pg, labels, rows), 0,
                          SelectOp::Indices::kList, margin);
  });
}

/// The shape of that many lists of labels for hinge_dim.
Dim labels_dim(const Expression& x, unsigned axis, size_t lists) {
  const Dim& dim = dim_of("hinge_dim", x);
  require(axis < 2 && dim.nd <= 2, "hinge_dim: cannot work along axis ", axis, " of ", dim,
          "; give a matrix, and axis 0 or 1");
  require(lists == 1 || dim.bd == 1 || lists == dim.bd, "hinge_dim: there are ", lists,
          " lists of labels for ", dim, "; give one, or one for each example");
  return with_extent(with_extent(dim, axis, 1), kBatchAxis, static_cast<unsigned>(lists));
}

Expression matrix_hinge(const Expression& x, const Expression& labels, unsigned axis,
                        float margin) {
  const char* name = "hinge_dim";
  return sum_violations(name, with_batch(name, x, labels), with_batch(name, labels, x), axis,
                        SelectOp::Indices::kPerElement, margin);
}

Expression stored_hinge(const Expression& x, Span<std::vector<unsigned>> lists, unsigned axis,
                        float margin) {
  const char* name = "hinge_dim";
  const Dim dim = labels_dim(x, axis, lists.size());
  auto* labels =
      reinterpret_cast<unsigned*>(x.workspace->tape.data.floats(checked_size(name, dim)));
  for (size_t i = 0; i < lists.size(); ++i) {
    check_list(name, lists[i], dim.batch_size(), x.dim()[axis]);
    std::copy(lists[i].begin(), lists[i].end(), labels + i * dim.batch_size());
  }
  return matrix_hinge(x, add_leaf<StoredOp>(name, *x.pg, labels, dim, x.dim()[axis]), axis, margin);
}

template <class Leaf>
Expression bound_hinge(const Expression& x, const void* labels, size_t lists, unsigned axis,
                       float margin) {
  require(labels != nullptr, "hinge_dim: the pointer to the labels is null");
  const Dim dim = labels_dim(x, axis, lists);
  return all_or_nothing("hinge_dim", x, [&] {
    return matrix_hinge(x, add_leaf<Leaf>("hinge_dim", *x.pg, labels, dim, x.dim()[axis]), axis,
                        margin);
  });
}

Expression poisson(const Expression& scalar, const Expression& count) {
  const char* name = "poisson_loss";
  require(scalar.dim().batch_size() == 1, name, ": ", scalar.dim(),
          " is not a scalar; pick one element");
  return map(name, "poisson_loss", regroup(name, scalar, {1}), count);
}

}  // namespace

Expression hinge(const Expression& x, unsigned label, float margin) {
  return vector_hinge(x, label, margin);
}
Expression hinge(const Expression& x, Pointer<const unsigned> label, float margin) {
  return vector_hinge(x, label, margin);
}
Expression hinge(const Expression& x, const std::vector<unsigned>& labels, float margin) {
  return vector_hinge(x, labels, margin);
}
Expression hinge(const Expression& x, Pointer<const std::vector<unsigned>> labels, float margin) {
  return vector_hinge(x, labels, margin);
}

Expression hinge_dim(const Expression& x, std::initializer_list<unsigned> labels, unsigned axis,
                     float margin) {
  return hinge_dim(x, std::vector(labels), axis, margin);
}
Expression hinge_dim(const Expression& x, const std::vector<unsigned>& labels, unsigned axis,
                     float margin) {
  return stored_hinge(x, {&labels, 1}, axis, margin);
}
Expression hinge_dim(const Expression& x, const Lists& labels, unsigned axis, float margin) {
  return stored_hinge(x, labels, axis, margin);
}
Expression hinge_dim(const Expression& x, Pointer<const std::vector<unsigned>> labels,
                     unsigned axis, float margin) {
  return bound_hinge<BoundIndicesOp>(x, labels, 1, axis, margin);
}
Expression hinge_dim(const Expression& x, Pointer<const Lists> labels, unsigned axis,
                     float margin) {
  const bool filled = labels != nullptr && !labels->empty();
  const size_t lists = filled ? labels->size() : dim_of("hinge_dim", x).bd;
  return bound_hinge<BoundIndexListsOp>(x, labels, lists, axis, margin);
}

Expression huber_distance(const Expression& x, const Expression& y, float cutoff) {
  const char* name = "huber_distance";
  require(cutoff >= 0, name, ": the cutoff is ", cutoff, "; give 0 or more");
  return sum_over(name, map(name, "huber", map_alike(name, "subtract", x, y), cutoff),
                  kAllButBatch);
}

Expression binary_log_loss(const Expression& x, const Expression& y) {
  const char* name = "binary_log_loss";
  return sum_over(name, map_alike(name, "binary_log_loss", x, y), kAllButBatch);
}

Expression pairwise_rank_loss(const Expression& x, const Expression& y, real margin) {
  return rectify(margin - map_alike("pairwise_rank_loss", "subtract", x, y));
}

Expression poisson_loss(const Expression& x, unsigned count) {
  ComputationGraph& graph = graph_of("poisson_loss", x);
  return poisson(x, input(graph, static_cast<float>(count), x.device()));
}
Expression poisson_loss(const Expression& x, Pointer<const unsigned> count) {
  const char* name = "poisson_loss";
  require(count != nullptr, name, ": the pointer to the count is null");
  ComputationGraph& graph = graph_of(name, x);
  return all_or_nothing(
      name, x, [&] { return poisson(x, add_leaf<BoundCountOp>(name, graph, count, x.device())); });
}

}  // namespace dynet
