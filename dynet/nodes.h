#pragma once

// Node is the base of your own nodes. The built-in ones have no classes, but the commonest of one
// argument have a name that add_function accepts, as in cg.add_function<Softmax>({x.i}).

#include "dynet/expr.h"
#include "dynet_lite/node.h"

namespace dynet {
namespace detail {

template <Expression (*Function)(const Expression&)>
struct NamedNode {
  static VariableIndex add_to(ComputationGraph& cg, std::initializer_list<VariableIndex> xs) {
    require(xs.size() == 1, "add_function: this node takes one argument, not ", xs.size());
    return Function({&cg, *xs.begin()}).i;
  }
};

inline Expression unchanged(const Expression& x) { return x; }
inline Expression softmax_of_columns(const Expression& x) { return softmax(x); }

}  // namespace detail

struct Exp : detail::NamedNode<exp> {};
struct Identity : detail::NamedNode<detail::unchanged> {};
struct Log : detail::NamedNode<log> {};
struct LogSoftmax : detail::NamedNode<log_softmax> {};
struct LogisticSigmoid : detail::NamedNode<logistic> {};
struct Negate : detail::NamedNode<(operator-)> {};
struct Rectify : detail::NamedNode<rectify> {};
struct Softmax : detail::NamedNode<detail::softmax_of_columns> {};
struct Square : detail::NamedNode<square> {};
struct Tanh : detail::NamedNode<tanh> {};

}  // namespace dynet
