#include "dynet_lite/ops/cross_entropy.h"

#include "dynet_lite/nodes/rearrange.h"
#include "dynet_lite/ops/composing.h"

namespace dynet {

using namespace detail;

Expression cross_entropy(const Expression& logits, const Indices& labels) {
  return compose(logits, [&] {
    const Dim dim = logits.dim();
    add<FixedShapeOp>(logits, dim);
    const unsigned columns = dim.batch_size() / dim.rows();
    Expression lists = add_indices(*logits.pg, labels, dim.rows(), IndexShape::kList, columns);
    const Dim given = lists.dim();
    if (given.bd == 1 && given.size() == columns * dim.bd)
      lists = with_dim(lists, Dim({columns}, dim.bd));
    check(lists.dim().batch_size() == columns, "the labels ", given, " do not fit the logits ", dim,
          "; give one for each column");
    const unsigned batch = common_batch({dim, lists.dim()});
    const Expression scores =
        with_dim(with_batch(logits, lists), Dim({dim.rows()}, columns * batch));
    const Expression each = with_dim(with_batch(lists, logits), Dim({1}, columns * batch));
    return with_dim(pickneglogsoftmax(scores, each),
                    with_extent(without_axis(dim, 0), kBatchAxis, batch));
  });
}

Expression binary_cross_entropy_with_logits(const Expression& logits, const Expression& targets) {
  return compose(logits, [&] { return map_alike<math::LogitLoss>(logits, targets); });
}

}  // namespace dynet
