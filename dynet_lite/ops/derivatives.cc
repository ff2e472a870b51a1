#include "dynet_lite/ops/derivatives.h"

#include "dynet_lite/ops/composing.h"
#include "dynet_lite/ops/pullback.h"

namespace dynet {

using namespace detail;

namespace {

using Expressions = std::vector<Expression>;

void check_sources(const Expression& y, Span<Expression> xs) {
  check(!y.holds_indices(), "y holds indices, which have no derivative; give floats");
  check(!xs.empty(), "there is no x; give at least one");
  for (const Expression& x : xs) {
    check(&graph_of(x) == y.pg, "x and y belong to different graphs; build both in one");
    check(!x.holds_indices(), "x holds indices, which have no derivative; give floats");
    const Op& op = op_of(x);
    check(x.i <= y.i || op.is_parameter() || op.kind == Op::Kind::kOnDemand,
          "x was added after y, which cannot depend on it; give y first");
  }
}

/// Each of the vectors, with the minibatch of its node.
Expressions fitted(const char* role, Span<Expression> vectors, Span<Expression> nodes) {
  check(vectors.size() == nodes.size(), "there are ", vectors.size(), ' ', role, "s for ",
        nodes.size(), " nodes; give one for each");
  Expressions all;
  for (size_t i = 0; i < nodes.size(); ++i) {
    check(&graph_of(vectors[i]) == nodes[i].pg, "the ", role,
          " belongs to another graph; build it in that of y");
    const Dim& given = vectors[i].dim();
    const Dim& dim = nodes[i].dim();
    check(!vectors[i].holds_indices() && fits_examples(given, dim), "the ", role, ' ', given,
          " does not fit ", dim, "; give floats of that shape");
    all.push_back(broadcast_to(vectors[i], dim));
  }
  return all;
}

Expressions gradients_of(const Expression& y, Span<Expression> xs) {
  check(y.dim().batch_size() == 1, y.dim(),
        " is not a scalar; apply sum_elems to it, or use vjp or jacobian");
  return Pullback(xs).run({y}, {ones(*y.pg, y.dim(), y.device())});
}

/// `compose` for the several results of build().
template <class Build>
Expressions derive(const Expression& y, Span<Expression> xs, const Build& build,
                   const char* function = DYNET_CALLER) {
  Expressions results;
  compose(Arguments(y, function), [&] {
    check_sources(y, xs);
    results = build();
    return results.back();
  });
  return results;
}

}  // namespace

Expressions grad(const Expression& y, const Expressions& xs) {
  return derive(y, xs, [&] { return gradients_of(y, xs); });
}

Expressions vjp(const Expression& y, const Expressions& xs, const Expression& cotangent) {
  return derive(y, xs, [&] {
    const Expressions cotangents = fitted("cotangent", {cotangent}, {y});
    return Pullback(xs).run({y}, cotangents);
  });
}

// A vjp is linear in its cotangent, so its own vjp along that is the Jacobian times the tangent.
Expression jvp(const Expression& y, const Expressions& xs, const Expressions& tangents) {
  return derive(y, xs, [&] {
    const Expressions directions = fitted("tangent", tangents, xs);
    const Expression cotangent = zeros(*y.pg, y.dim(), y.device());
    const Expressions pulled = Pullback(xs).run({y}, {cotangent});
    return Pullback({cotangent}).run(pulled, directions);
  })[0];
}

Expressions hvp(const Expression& y, const Expressions& xs, const Expressions& directions) {
  return derive(y, xs, [&] {
    const Expressions cotangents = fitted("direction", directions, xs);
    const Expressions gradients = gradients_of(y, xs);
    return Pullback(xs).run(gradients, cotangents);
  });
}

Expression jacobian(const Expression& y, const Expression& x) {
  return compose(y, [&] {
    check_sources(y, {x});
    const unsigned outputs = y.dim().batch_size();
    Pullback pullback({x});
    Expressions rows;
    for (unsigned i = 0; i < outputs; ++i) {
      const Expression unit =
          reshape(one_hot(*y.pg, outputs, i, y.device()), y.dim().single_batch());
      const Expression row = pullback.run({y}, {broadcast_to(unit, y.dim())})[0];
      rows.push_back(regroup(row, {x.dim().batch_size()}));
    }
    return transpose(concatenate_cols(rows));
  });
}

Expression grad(const Expression& y, const Expression& x) { return grad(y, {x})[0]; }

Expressions grad(const Expression& y, std::initializer_list<Expression> xs) {
  return grad(y, Expressions(xs));
}

Expression vjp(const Expression& y, const Expression& x, const Expression& cotangent) {
  return vjp(y, Expressions{x}, cotangent)[0];
}

Expression jvp(const Expression& y, const Expression& x, const Expression& tangent) {
  return jvp(y, Expressions{x}, Expressions{tangent});
}

Expression hvp(const Expression& y, const Expression& x, const Expression& direction) {
  return hvp(y, Expressions{x}, Expressions{direction})[0];
}

}  // namespace dynet
