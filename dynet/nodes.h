#pragma once

// Node is the base of your own nodes. The built-in ones have no classes, but the commonest
// have a name that add_function accepts, as in cg.add_function<Softmax>({x.i}).

#include "dynet/expr.h"
#include "dynet_lite/graph/node.h"

namespace dynet {
namespace detail {

inline Expression only_argument(ComputationGraph& cg, std::initializer_list<VariableIndex> xs) {
  require(xs.size() == 1, "add_function: this node takes one argument, not ", xs.size());
  return {&cg, *xs.begin()};
}

template <Expression (*Function)(const Expression&)>
struct NamedNode {
  /// Adds the node on one argument, and gives its position.
  static VariableIndex add_to(ComputationGraph& cg, std::initializer_list<VariableIndex> xs) {
    return Function(only_argument(cg, xs)).i;
  }
};

template <auto Function>
struct NamedNoiseNode {
  /// Adds the node on one argument, with its standard deviation or its rate.
  static VariableIndex add_to(ComputationGraph& cg, std::initializer_list<VariableIndex> xs,
                              real amount) {
    return Function(only_argument(cg, xs), amount, {}).i;
  }
};

/// The second setting is 1 unless given, and the first 0.
template <auto Function>
struct NamedRandomNode {
  /// Adds a node of that shape, with the two settings of its distribution.
  static VariableIndex add_to(ComputationGraph& cg, std::initializer_list<VariableIndex> xs,
                              const Dim& d, float first = 0.F, float second = 1.F) {
    require(xs.size() == 0, "add_function: this node takes no argument, not ", xs.size());
    return Function(cg, d, first, second, default_device).i;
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

struct Dropout : detail::NamedNoiseNode<dropout> {};
struct GaussianNoise : detail::NamedNoiseNode<noise> {};
struct RandomBernoulli : detail::NamedRandomNode<random_bernoulli> {};
struct RandomGumbel : detail::NamedRandomNode<random_gumbel> {};
struct RandomNormal : detail::NamedRandomNode<random_normal> {};
struct RandomUniform : detail::NamedRandomNode<random_uniform> {};

}  // namespace dynet
