#pragma once

// Tables of the ops that share a signature.

#include <initializer_list>

#include "arguments.h"

namespace dynet::python {

using X = const Expression&;

template <class... Arguments>
struct NamedOp {
  const char* name;
  Expression (*op)(Arguments...);
  const char* doc;
};

template <class... Arguments, class... Names>
void def_ops(nb::module_& module, std::initializer_list<NamedOp<Arguments...>> ops,
             const Names&... names) {
  for (const auto& [name, op, doc] : ops) def(module, name, op, names..., doc);
}

}  // namespace dynet::python

/// An op of the library's, whose C++ parameters these Python arguments convert to.
#define DYNET_OP(op) []<class... Arguments>(Arguments... arguments) { return op(arguments...); }
/// An op whose second argument is indices.
#define DYNET_INDEX_OP(op)                                                    \
  [](X x, const IndexArgument& indices, auto... rest) {                       \
    return indices.pass_to([&](const auto& i) { return op(x, i, rest...); }); \
  }
/// An op whose second argument may be a number.
#define DYNET_OPERAND_OP(op)                                                 \
  [](X x, const Operand& other) {                                            \
    return std::visit([&](const auto& y) { return op(x, y); }, other.value); \
  }
