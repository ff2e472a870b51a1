#pragma once

#include <cmath>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <dynet/deep-lstm.h>
#include <dynet/fast-lstm.h>
#include <dynet/gru.h>
#include <dynet/hsm-builder.h>
#include <dynet/lstm.h>
#include <dynet/treelstm.h>

// Uses of every builder, in DyNet's API alone. data/builders.expected has DyNet 2's results.
namespace dynet::test {

/// A name and its numbers.
using Results = std::vector<std::pair<std::string, std::vector<float>>>;

/// Fixed numbers within 0.6 of 0, without a pattern that a mix-up of weights could keep.
class Numbers {
 public:
  std::vector<float> take(size_t count) {
    std::vector<float> numbers(count);
    for (float& number : numbers) {
      state_ = state_ * 1664525U + 1013904223U;
      number = static_cast<float>(state_ >> 16U) / 65536 * 1.2F - 0.6F;
    }
    return numbers;
  }
  Expression operator()(ComputationGraph& cg, const Dim& dim) {
    return input(cg, dim, take(dim.size()));
  }

 private:
  unsigned state_ = 1;
};

/// Sets the weights, and records the outputs and a weighted sum of each parameter's gradient.
template <class Build>
void record(const std::string& name, ParameterCollection& model, Results& results, Build build) {
  Numbers numbers;
  for (const auto& p : model.parameters_list()) {
    TensorTools::set_elements(p->values, numbers.take(p->dim.size()));
  }
  for (const auto& p : model.lookup_parameters_list()) {
    TensorTools::set_elements(p->all_values, numbers.take(p->all_dim.size()));
  }
  ComputationGraph cg;
  const Expression outputs = concatenate(build(cg, numbers));
  const Expression loss = sum_batches(sum_elems(cmult(outputs, numbers(cg, outputs.dim()))));
  cg.forward(loss);
  results.emplace_back(name, as_vector(outputs.value()));
  cg.backward(loss);

  const auto add_gradient = [&](const std::string& parameter, const Tensor& gradient) {
    float total = 0;
    for (const float g : as_vector(gradient)) total += g * numbers.take(1)[0];
    std::ostringstream key;
    key << name << parameter << gradient.d;
    results.push_back({key.str(), {total}});
  };
  for (const auto& p : model.parameters_list()) add_gradient(p->name, p->g);
  for (const auto& p : model.lookup_parameters_list()) add_gradient(p->name, p->all_grads);
}

/// Two sequences over a minibatch: one that branches, and one from the first one's last state.
template <class Builder, class... Options>
void sequences(const std::string& name, Results& results, Options... options) {
  ParameterCollection model;
  Builder builder(2, 2, 3, model, options...);
  record(name, model, results, [&](ComputationGraph& cg, Numbers& numbers) {
    const Dim x({2}, 2);
    builder.new_graph(cg);
    builder.start_new_sequence();
    std::vector<Expression> outputs = {builder.add_input(numbers(cg, x))};
    outputs.push_back(builder.add_input(numbers(cg, x)));
    outputs.push_back(builder.add_input(0, numbers(cg, x)));
    builder.start_new_sequence(builder.final_s());
    builder.add_input(numbers(cg, x));
    for (const Expression& part : builder.final_s()) outputs.push_back(part);
    return outputs;
  });
}

template <class Builder, class... Sizes>
void tree(const std::string& name, Results& results, Sizes... sizes) {
  ParameterCollection model;
  Builder builder(sizes..., model);
  record(name, model, results, [&](ComputationGraph& cg, Numbers& numbers) {
    builder.new_graph(cg);
    builder.start_new_sequence();
    builder.add_input(0, {}, numbers(cg, {4}));
    builder.add_input(1, {}, numbers(cg, {4}));
    builder.add_input(2, {1, 0}, numbers(cg, {4}));
    const Expression leaf = builder.add_input(3, {}, numbers(cg, {4}));
    return std::vector<Expression>{leaf, builder.add_input(4, {3, 2}, numbers(cg, {4}))};
  });
}

inline void word_losses(const std::string& name, ParameterCollection& model,
                        SoftmaxBuilder& builder, Results& results) {
  record(name, model, results, [&](ComputationGraph& cg, Numbers& numbers) {
    builder.new_graph(cg);
    std::vector<Expression> losses(7);
    for (unsigned word = 0; word < losses.size(); ++word) {
      losses[word] = builder.neg_log_softmax(numbers(cg, {3}), word);
    }
    return losses;
  });
}

template <class Builder, class... Options>
void clustered(const std::string& name, Results& results, const std::string& file,
               Options... options) {
  ParameterCollection model;
  Dict words;
  Builder builder(3, TEST_DATA_DIR "/" + file, words, model, options...);
  word_losses(name, model, builder, results);
}

/// `Deep` is DeepLSTMBuilder, which in DyNet is abstract and needs a subclass.
template <class Deep>
Results run_scenarios() {
  Results results;
  sequences<SimpleRNNBuilder>("simple", results);
  sequences<GRUBuilder>("gru", results);
  sequences<VanillaLSTMBuilder>("vanilla", results, false, 0.5F);
  sequences<CompactVanillaLSTMBuilder>("compact", results);
  sequences<CoupledLSTMBuilder>("coupled", results);
  sequences<FastLSTMBuilder>("fast", results);
  sequences<Deep>("deep", results);
  tree<NaryTreeLSTMBuilder>("nary", results, 3U, 2U, 4U, 3U);
  tree<UnidirectionalTreeLSTMBuilder>("unidirectional", results, 2U, 4U, 4U);
  tree<BidirectionalTreeLSTMBuilder>("bidirectional", results, 2U, 4U, 4U);
  clustered<ClassFactoredSoftmaxBuilder>("factored", results, "word_classes.txt");
  clustered<ClassFactoredSoftmaxBuilder>("unbiased", results, "word_classes.txt", false);
  clustered<HierarchicalSoftmaxBuilder>("hierarchical", results, "word_paths.txt");

  ParameterCollection model;
  StandardSoftmaxBuilder standard(3, 7, model);
  word_losses("standard", model, standard, results);

  ParameterCollection pruned;
  SparseLSTMBuilder sparse(2, 2, 3, pruned);
  ParameterCollection normalised;
  VanillaLSTMBuilder layer_norm(2, 2, 3, normalised, true);
  ParameterCollection lagging;
  SimpleRNNBuilder auxiliary(2, 2, 3, lagging, true);
  const auto two_steps = [](RNNBuilder& builder, ComputationGraph& cg, Numbers& numbers) {
    builder.new_graph(cg);
    builder.start_new_sequence();
    builder.add_input(numbers(cg, {2}));
    return std::vector<Expression>{builder.add_input(numbers(cg, {2}))};
  };
  record("sparse", pruned, results,
         [&](ComputationGraph& cg, Numbers& numbers) { return two_steps(sparse, cg, numbers); });
  record("normalised", normalised, results, [&](ComputationGraph& cg, Numbers& numbers) {
    return two_steps(layer_norm, cg, numbers);
  });
  record("auxiliary", lagging, results, [&](ComputationGraph& cg, Numbers& numbers) {
    two_steps(auxiliary, cg, numbers);
    const Expression x = numbers(cg, {2});
    return std::vector<Expression>{auxiliary.add_auxiliary_input(x, numbers(cg, {3}))};
  });
  return results;
}

}  // namespace dynet::test
