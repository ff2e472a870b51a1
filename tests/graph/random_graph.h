#pragma once

// Seeded random graphs, for comparing the ways in which a graph can be run.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/engine/workspace.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"

namespace dynet::random_graphs {

using Floats = std::vector<float>;

struct Net {
  explicit Net(unsigned rows) : size(rows), table(model.add_lookup_parameters(5, {rows})) {
    for (int i = 0; i < 2; ++i) {
      weights.push_back(model.add_parameters({rows, rows}));
      biases.push_back(model.add_parameters({rows}));
    }
  }

  unsigned size;
  ParameterCollection model;
  LookupParameter table;
  std::vector<Parameter> weights, biases;
};

/// Builds a graph of vectors of one size, each from a few of those before it.
class RandomGraph {
 public:
  RandomGraph(ComputationGraph& cg, const Net& net, unsigned batch, unsigned seed)
      : cg_(cg), net_(net), batch_(batch), engine_(seed) {
    vectors_.push_back(parameter(cg, net.biases[0]));
  }

  /// Few kinds of op make large batches; many make long fused chains.
  Expression grow(unsigned count, bool computes_midway) {
    std::vector<unsigned> kinds(2 + below(12));
    for (unsigned& kind : kinds) kind = below(kKinds);
    std::vector<Expression> losses;
    for (unsigned i = 0; i < count; ++i) {
      vectors_.push_back(i % 8 == 0 ? leaf() : combine(kinds[below(kinds.size())]));
      if (below(16) == 0 && computes_midway) cg_.incremental_forward(vectors_.back());
      if (below(5) == 0 || i + 1 == count)
        losses.push_back(pickneglogsoftmax(vectors_.back(), below(net_.size)));
    }
    return sum_batches(average(losses));
  }

  const std::vector<Expression>& vectors() const { return vectors_; }

  std::vector<Expression> noises;

 private:
  static constexpr unsigned kKinds = 16;

  unsigned below(size_t limit) { return engine_() % limit; }
  Expression earlier() {
    const size_t reach = below(2) == 0 ? std::min<size_t>(2, vectors_.size()) : vectors_.size();
    return vectors_[vectors_.size() - 1 - below(reach)];
  }
  Expression weight() { return parameter(cg_, net_.weights[below(2)]); }
  Expression bias() { return parameter(cg_, net_.biases[below(2)]); }

  Expression leaf() {
    if (below(2) == 0)
      return noises.emplace_back(random_normal(cg_, Dim({net_.size}, below(2) == 0 ? 1 : batch_)));
    std::vector<unsigned> rows(below(2) == 0 ? 1 : batch_);
    for (unsigned& row : rows) row = below(5);
    return lookup(cg_, net_.table, rows);
  }

  Expression combine(unsigned kind) {
    const Expression a = earlier();
    const Expression b = earlier();
    const unsigned cut = 1 + below(2);
    switch (kind) {
      case 0:
        return tanh(a);
      case 1:
        return cmult(logistic(a), b);
      case 2:
        return (a - b) * (0.3F * static_cast<float>(cut));
      case 3:
        return tanh(cmult(a, a) + a);
      case 4:
        return weight() * a;
      case 5:
        return tanh(affine_transform({bias(), weight(), a, weight(), b}));
      case 6:
        return concatenate({pick_range(a, cut, net_.size), pick_range(b, 0, cut)});
      case 7:
        return dropout(a, 0.25F);
      case 8:
        return noise(a, 0.1F) + bias();
      case 9:
        return a - mean_elems(tanh(b));
      case 10:
        return average({a, b, a, bias(), earlier()});
      case 11:
        return cmult(softmax(a), pick(b, below(net_.size)));
      case 12:
        return reshape(transpose(a), {net_.size}) + nobackprop(tanh(b));
      case 13:
        return tanh(transpose(weight()) * a) + mean_batches(b);
      case 14:
        return tanh((a * transpose(b)) * softmax(a));
      default:
        return pick_range(concatenate({a, b}), cut, cut + net_.size) * 0.5F;
    }
  }

  ComputationGraph& cg_;
  const Net& net_;
  unsigned batch_;
  std::mt19937 engine_;
  std::vector<Expression> vectors_;
};

struct Outcome {
  /// Each parameter's gradient, then each node's value and gradient.
  std::vector<Floats> numbers;
  std::vector<Floats> noise;
};

inline std::vector<Floats> gradients_of(const ParameterCollection& model) {
  std::vector<Floats> gradients;
  for (const auto& storage : model.get_parameter_storages_base())
    gradients.push_back(as_vector(storage->whole_gradient()));
  return gradients;
}

struct Trial {
  unsigned seed, batch, nodes;
  bool scheduled, computes_midway = false;
  unsigned forward_passes = 0;
  uint32_t noise_thread = 0;
};

inline Outcome run(Net& net, const Trial& trial) {
  set_noise_thread(trial.noise_thread);
  net.model.reset_gradient();
  ComputationGraph cg(trial.scheduled);
  RandomGraph graph(cg, net, trial.batch, trial.seed);
  const Expression loss = graph.grow(trial.nodes, trial.computes_midway);
  for (unsigned i = 0; i < trial.forward_passes; ++i) {
    set_noise_thread(trial.noise_thread);
    cg.forward(loss);
  }
  cg.backward(loss, trial.seed % 4 == 0);
  Outcome outcome{gradients_of(net.model), {}};
  for (VariableIndex node = loss.i + 1; node-- > 0;) {
    if (!cg.workspace().tape.op(node).shape->holds_floats()) continue;
    outcome.numbers.push_back(as_vector(cg.get_value(node)));
    outcome.numbers.push_back(as_vector(cg.get_gradient(node)));
  }
  for (const Expression& drawn : graph.noises) outcome.noise.push_back(as_vector(drawn.value()));
  return outcome;
}

inline void expect_close(const Outcome& actual, const Outcome& wanted) {
  ASSERT_EQ(actual.noise, wanted.noise);
  ASSERT_EQ(actual.numbers.size(), wanted.numbers.size());
  for (size_t i = 0; i < wanted.numbers.size(); ++i) {
    float largest = 0;
    float error = 0;
    for (size_t j = 0; j < wanted.numbers[i].size(); ++j) {
      ASSERT_TRUE(std::isfinite(actual.numbers[i][j]));
      largest = std::max(largest, std::abs(wanted.numbers[i][j]));
      error = std::max(error, std::abs(actual.numbers[i][j] - wanted.numbers[i][j]));
    }
    ASSERT_LE(error, 1e-6F + 1e-4F * largest) << "tensor " << i;
  }
}

}  // namespace dynet::random_graphs
