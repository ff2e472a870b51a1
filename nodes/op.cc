#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

void Op::forward(Call& /*call*/) const { refuse<std::logic_error>("it has nothing to compute"); }

void Op::backward(Call& /*call*/) const { refuse<std::logic_error>("it has no gradient"); }

std::string Op::as_string(const char* function, Span<std::string> arguments) const {
  std::string text = join(function, '(');
  for (size_t i = 0; i < arguments.size(); ++i) text.append(i > 0 ? ", " : "").append(arguments[i]);
  return text + ')';
}

void Op::keep_type() {
  type = argument_types[0] = arguments[0]->type;
  index_limit = arguments[0]->index_limit;
}

unsigned Op::common_batch(Span<Dim> xs) const {
  const Dim* batched = xs.data();
  for (const Dim& x : xs) {
    if (batched->bd == 1) batched = &x;
    check(x.bd == 1 || x.bd == batched->bd, "the minibatches of ", *batched, " and ", x,
          " differ; make them equal, or one of them 1");
  }
  return batched->bd;
}

void Op::check_indices(size_t i, unsigned extent) const {
  check(arguments[i]->index_limit <= extent, "its indices were checked against size ",
        arguments[i]->index_limit, " but the size is now ", extent, "; build the graph again");
}

}  // namespace dynet::detail
