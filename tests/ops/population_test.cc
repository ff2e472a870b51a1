// Member k of a population must give what an ordinary graph gives on member k's weights.

#include "dynet_lite/ops/population.h"

#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include <gtest/gtest.h>

#include "dynet/cfsm-builder.h"
#include "dynet/deep-lstm.h"
#include "dynet/fast-lstm.h"
#include "dynet/gru.h"
#include "dynet/lstm.h"
#include "dynet/treelstm.h"
#include "dynet_lite/derivatives.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/indices.h"
#include "ops/cases.h"

namespace dynet::test {
namespace {

using Build = std::function<Expression(ComputationGraph&)>;

struct Options {
  unsigned rank;
  bool mirrored;
  /// As bits, by the order in the model: the parameters that are the same for all members.
  unsigned frozen = 0;
  detail::Members members = {0, 4};
};

/// Directions that are a plain function of their position.
class WavyPerturbation : public detail::Perturbation {
 public:
  WavyPerturbation(ParameterCollection& model, const Options& options) {
    sigma = 0.02F;
    mirrored = options.mirrored;
    uint64_t next = 0;
    unsigned position = 0;
    for (const auto& parameter : model.get_storage().all_params) {
      if (position < 32 && (options.frozen >> position++ & 1) != 0) continue;
      const unsigned rank = parameter->whole_dim().nd > 1 ? options.rank : 0;
      parts_[parameter.get()] = {next, rank};
      next += rank == 0 ? parameter->size() : rank * (rows(*parameter) + columns(*parameter));
    }
  }

  std::optional<detail::PerturbedPart> part_of(
      const ParameterStorageBase& parameter) const override {
    const auto found = parts_.find(&parameter);
    return found != parts_.end() ? std::optional(found->second) : std::nullopt;
  }
  void fill(Device& device, size_t direction, size_t directions, uint64_t first, size_t count,
            float* out) const override {
    std::vector<float> numbers(directions * count);
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = number(direction + i / count, first + i % count);
    device.copy(out, numbers.data(), numbers.size() * sizeof(float));
  }

  /// Adds a member's offsets to the stored weights.
  void move_to(size_t member, ParameterStorageBase& parameter) const {
    const std::optional<detail::PerturbedPart> part = part_of(parameter);
    if (!part) return;
    const size_t direction = member / members_per_direction();
    const double step = mirrored && member % 2 == 1 ? -sigma : sigma;
    const size_t m = rows(parameter);
    const size_t n = columns(parameter);
    std::vector<float> weights = as_vector(parameter.whole_values());
    for (size_t i = 0; i < m * n; ++i) {
      double offset = part->rank == 0 ? number(direction, part->first + i) : 0;
      for (size_t r = 0; r < part->rank; ++r) {
        offset += number(direction, part->first + r * m + i % m) *
                  number(direction, part->first + part->rank * m + r * n + i / m) /
                  std::sqrt(part->rank);
      }
      weights[i] += static_cast<float>(step * offset);
    }
    TensorTools::set_elements(parameter.whole_values(), weights);
  }

 private:
  static float number(size_t direction, uint64_t position) {
    return std::sin(static_cast<float>(1 + 37 * direction + 11 * position));
  }
  static size_t rows(const ParameterStorageBase& parameter) {
    const auto* table = dynamic_cast<const LookupParameterStorage*>(&parameter);
    return table != nullptr ? table->dim.size() : parameter.whole_dim().rows();
  }
  static size_t columns(const ParameterStorageBase& parameter) {
    return parameter.size() / rows(parameter);
  }

  std::map<const ParameterStorageBase*, detail::PerturbedPart> parts_;
};

std::vector<double> ordinary_value(ParameterCollection& model, const Build& build,
                                   const WavyPerturbation& perturbation, size_t member) {
  const auto& parameters = model.get_storage().all_params;
  std::vector<std::vector<float>> stored;
  for (const auto& parameter : parameters) {
    stored.push_back(as_vector(parameter->whole_values()));
    perturbation.move_to(member, *parameter);
  }
  ComputationGraph g(false);
  const std::vector<float> value = as_vector(build(g).value());
  for (size_t i = 0; i < stored.size(); ++i)
    TensorTools::set_elements(parameters[i]->whole_values(), stored[i]);
  return {value.begin(), value.end()};
}

void expect_members(ParameterCollection& model, const Build& build, const Options& options) {
  SCOPED_TRACE(testing::Message() << "rank " << options.rank << ", mirrored " << options.mirrored
                                  << ", frozen " << options.frozen);
  const WavyPerturbation perturbation(model, options);
  const auto [first, count] = options.members;
  std::vector<double> values;
  std::vector<float> weights;
  std::vector<double> fitnesses;
  for (size_t member = first; member < first + count; ++member) {
    const std::vector<double> value = ordinary_value(model, build, perturbation, member);
    values.insert(values.end(), value.begin(), value.end());
    weights = random_numbers(value.size(), 5);
    fitnesses.push_back(std::inner_product(value.begin(), value.end(), weights.begin(), 0.0));
  }

  ComputationGraph whole;
  detail::set_population(whole, perturbation, options.members);
  const float* actual = detail::member_values(build(whole));
  expect_close({actual, actual + values.size()}, values);

  ComputationGraph sliced;
  detail::set_population(sliced, perturbation, options.members);
  const Expression y = build(sliced);
  std::vector<double> actual_fitnesses(count);
  detail::evaluate_population(dot_product(y, input(sliced, y.dim(), weights)),
                              {actual_fitnesses.data()});
  expect_close({actual_fitnesses.begin(), actual_fitnesses.end()}, fitnesses);
}

/// At full and low rank, mirrored or not, and from the middle of a mirrored pair.
void expect_members_of_every_kind(ParameterCollection& model, const Build& build,
                                  unsigned frozen = 0) {
  for (const unsigned rank : {0, 2}) {
    expect_members(model, build, {rank, true, frozen, {0, 6}});
    expect_members(model, build, {rank, false, frozen, {0, 3}});
  }
  expect_members(model, build, {1, true, frozen, {1, 3}});
}

class Population : public testing::Test {
 protected:
  void SetUp() override { detail::set_thread_count(3); }
  void TearDown() override { detail::set_thread_count(threads_); }

  ParameterCollection model;

 private:
  unsigned threads_ = detail::thread_count();
};

TEST_F(Population, EveryRowOfTheTable) {
  for (const OpCase& op : op_cases(5, 4)) {
    for (const unsigned pattern : batch_patterns(op)) {
      SCOPED_TRACE(testing::Message() << op.text << ", minibatches " << pattern);
      ParameterCollection own;
      const Arguments first(op, pattern, own, 1);
      const Arguments second(op, pattern, own, 2);
      const Build twice = [&](ComputationGraph& g) {
        const Expression y = op.build(g, first.in(g), 5, 4);
        return concatenate_to_batch({y, op.build(g, second.in(g), 5, 4)});
      };
      expect_members_of_every_kind(own, twice);
      const size_t arity = op.arguments.size();
      const unsigned leading = 1U | 1U << arity;
      if (arity == 1) continue;
      expect_members(own, twice, {0, true, leading});
      expect_members(own, twice, {2, true, ~leading});
    }
  }
}

TEST_F(Population, EachMemberHasItsOwnDerivativeOfEveryRow) {
  for (const OpCase& op : op_cases(4, 3)) {
    SCOPED_TRACE(op.text);
    ParameterCollection own;
    const Arguments arguments(op, op.needs_batch ? batch_patterns(op)[0] : 0, own, 1);
    const Build gradients = [&](ComputationGraph& g) {
      const Expressions xs = arguments.in(g);
      Expressions parts = grad(squared_norm(op.build(g, xs, 4, 3)), xs);
      for (Expression& part : parts) part = reshape(part, Dim({part.dim().size()}));
      return concatenate(parts);
    };
    expect_members(own, gradients, {0, true});
    expect_members(own, gradients, {2, false});
  }
}

TEST_F(Population, EachMemberTakesItsOwnStepOfLearning) {
  const Parameter w = model.add_parameters({4, 4});
  const LookupParameter words = model.add_lookup_parameters(5, {4});
  const Build build = [&](ComputationGraph& g) {
    const Expression x = lookup(g, words, {1, 3, 1});
    const Expression weights = parameter(g, w);
    const Expression table = parameter(g, words);
    const Expressions slopes = grad(squared_norm(weights * tanh(weights * x)), {weights, table});
    return (weights - 0.1F * slopes[0]) * (table - 0.1F * slopes[1]);
  };
  for (const unsigned frozen : {0, 1, 2}) expect_members_of_every_kind(model, build, frozen);
}

TEST_F(Population, LookupsAndWholeTables) {
  const LookupParameter table = model.add_lookup_parameters(6, {3, 2});
  const LookupParameter words = model.add_lookup_parameters(5, {17});
  const unsigned row = 4;
  const std::vector<unsigned> rows = {1, 4, 1};
  const Build builds[] = {
      [&](ComputationGraph& g) { return lookup(g, table, 2U) + lookup(g, table, &row); },
      [&](ComputationGraph& g) { return lookup(g, words, rows) + lookup(g, words, &rows); },
      [&](ComputationGraph& g) { return tanh(parameter(g, table)) + parameter(g, table); },
      [&](ComputationGraph& g) { return transpose(parameter(g, words)) * lookup(g, words, rows); },
      [&](ComputationGraph& g) { return parameter(g, words) * ones(g, {5}); },
  };
  for (const Build& build : builds) expect_members_of_every_kind(model, build);
}

TEST_F(Population, EachMemberLooksUpTheRowsThatItChooses) {
  const Parameter scores = model.add_parameters({6, 2}, ParameterInitConst(0));
  const LookupParameter table = model.add_lookup_parameters(6, {5});
  const auto chosen = [&](ComputationGraph& g) { return argmax_index(parameter(g, scores)); };
  const Build builds[] = {
      [&](ComputationGraph& g) { return lookup(g, table, chosen(g)); },
      [&](ComputationGraph& g) { return lookup(g, table, reshape(chosen(g), Dim({1}, 2))); },
      [&](ComputationGraph& g) { return select_cols(parameter(g, table), chosen(g)); },
      [&](ComputationGraph& g) {
        return lookup(g, table, {{0, 5}, {3, 3}});
      },
  };
  for (const Build& build : builds) {
    for (const unsigned frozen : {0, 2}) expect_members_of_every_kind(model, build, frozen);
  }
}

TEST_F(Population, ConstantsAreTheSameForAllMembers) {
  const Parameter w = model.add_parameters({2}, ParameterInitFromVector({1, 2}));
  const LookupParameter table = model.add_lookup_parameters(1, {2}, ParameterInitConst(10));
  const WavyPerturbation perturbation(model, {0, true});
  ComputationGraph g;
  detail::set_population(g, perturbation, {0, 4});
  parameter(g, w);
  const Expression sum = const_parameter(g, w) + const_lookup(g, table, 0U) +
                         reshape(const_parameter(g, table), {2}) + const_parameter(g, w);
  EXPECT_EQ(as_vector(g.forward(sum)), (std::vector<float>{22, 24}));
}

TEST_F(Population, AWeightThatServesManyProducts) {
  const Parameter w = model.add_parameters({33, 33});
  const Parameter b = model.add_parameters({33});
  const Build build = [&](ComputationGraph& g) {
    Expression h = input(g, Dim({33}, 2), random_numbers(66, 1));
    for (int step = 0; step < 4; ++step)
      h = tanh(affine_transform({parameter(g, b), parameter(g, w), h}));
    return h;
  };
  for (const unsigned frozen : {0, 1, 2}) expect_members_of_every_kind(model, build, frozen);
}

template <class Builder>
void expect_builder_members() {
  SCOPED_TRACE(typeid(Builder).name());
  ParameterCollection model;
  const LookupParameter words = model.add_lookup_parameters(5, {3});
  Builder builder(2, 3, 5, model);
  const Build build = [&](ComputationGraph& g) {
    builder.new_graph(g);
    builder.start_new_sequence();
    for (unsigned step = 0; step < 3; ++step) builder.add_input(lookup(g, words, {step, 4 - step}));
    return concatenate(builder.final_s());
  };
  for (const unsigned frozen : {0, 1}) expect_members_of_every_kind(model, build, frozen);
}

TEST_F(Population, RecurrentBuilders) {
  expect_builder_members<SimpleRNNBuilder>();
  expect_builder_members<GRUBuilder>();
  expect_builder_members<VanillaLSTMBuilder>();
  expect_builder_members<CompactVanillaLSTMBuilder>();
  expect_builder_members<CoupledLSTMBuilder>();
  expect_builder_members<SparseLSTMBuilder>();
  expect_builder_members<FastLSTMBuilder>();
  expect_builder_members<DeepLSTMBuilder>();
}

TEST_F(Population, TreeAndSoftmaxBuilders) {
  NaryTreeLSTMBuilder nary(2, 1, 4, 4, model);
  UnidirectionalTreeLSTMBuilder one_way(1, 4, 4, model);
  BidirectionalTreeLSTMBuilder both_ways(1, 4, 4, model);
  StandardSoftmaxBuilder classes(4, 6, model);
  for (TreeLSTMBuilder* tree :
       std::initializer_list<TreeLSTMBuilder*>{&nary, &one_way, &both_ways}) {
    expect_members_of_every_kind(model, [&](ComputationGraph& g) {
      tree->new_graph(g);
      tree->start_new_sequence();
      classes.new_graph(g);
      tree->add_input(0, {}, input(g, {4}, random_numbers(4, 0)));
      tree->add_input(1, {}, input(g, {4}, random_numbers(4, 1)));
      return classes.neg_log_softmax(tree->add_input(2, {0, 1}, ones(g, {4})), 5U);
    });
  }
}

}  // namespace
}  // namespace dynet::test
