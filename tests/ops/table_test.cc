// Every row of the table in cases.cc against its reference.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/function.h"
#include "ops/case_reference.h"
#include "support/idle_trainer.h"

namespace dynet::test {
namespace {

/// A seeded direction in which every element moves, and perhaps each element alone too.
std::vector<std::vector<float>> directions(size_t size, bool each_element) {
  std::vector<std::vector<float>> all = {random_numbers(size, 99)};
  for (float& x : all[0]) x = x < 0 ? x - 0.5F : x + 0.5F;
  for (size_t i = 0; each_element && i < size; ++i) all.emplace_back(size).at(i) = 1;
  return all;
}

void expect_gradients(const Reference& reference, const std::vector<float>& weights,
                      const Arguments& arguments, bool each_element) {
  for (size_t a = 0; a < arguments.parameters.size(); ++a) {
    const std::vector<float> gradient = as_vector(*arguments.parameters[a].gradients());
    double norm = 0;
    for (const float x : gradient) norm = std::hypot(norm, x);
    const auto all = directions(gradient.size(), each_element);
    for (size_t n = 0; n < all.size(); ++n) {
      double slope = 0;
      for (size_t i = 0; i < gradient.size(); ++i) slope += double{gradient[i]} * all[n][i];
      ASSERT_NEAR(slope, reference.slope(weights, a, all[n]), 3e-5 * (1 + norm))
          << "argument " << a << ", direction " << n;
    }
  }
}

struct Trial {
  Sizes sizes;
  unsigned batch_pattern;
  bool scheduled;
  /// Whether the op reads computed nodes, which it can fuse with, rather than parameters.
  bool computed;
  bool each_element = false;
};

/// The op stands twice in the graph, so that the scheduler has a batch to make.
void check(const OpCase& op, const Trial& trial) {
  const auto [rows, columns] = trial.sizes;
  SCOPED_TRACE(testing::Message() << op.text << " at " << rows << " by " << columns
                                  << ", minibatches " << trial.batch_pattern << ", scheduled "
                                  << trial.scheduled);
  ParameterCollection model;
  const Arguments arguments[] = {{op, trial.batch_pattern, model, 1},
                                 {op, trial.batch_pattern, model, 2}};
  Dim result = op.result;
  result.bd = op.result_batch != 0 ? op.result_batch : trial.batch_pattern != 0 ? kBatch : 1;

  ComputationGraph g(trial.scheduled);
  Expressions ys;
  Expressions losses;
  std::vector<std::vector<float>> weights;
  for (const Arguments& copy : arguments) {
    Expressions xs = copy.in(g);
    for (Expression& x : xs) x = trial.computed ? -(-x) : x;
    ys.push_back(op.build(g, xs, rows, columns));
    ASSERT_EQ(ys.back().dim(), result);
    weights.push_back(random_numbers(result.size(), 50 + ys.size()));
    losses.push_back(dot_product(ys.back(), input(g, result, weights.back())));
  }
  g.backward(sum(losses));

  for (size_t copy = 0; copy < 2; ++copy) {
    const Reference reference(op, trial.sizes, arguments[copy].in(g), result);
    expect_close(as_vector(ys[copy].value()), reference.value());
    expect_gradients(reference, weights[copy], arguments[copy], trial.each_element && copy == 1);
  }
}

TEST(OpTable, EachElementOfEveryGradient) {
  for (const OpCase& op : op_cases(4, 3)) {
    check(op, {{4, 3}, op.needs_batch ? batch_patterns(op)[0] : 0, true, false, true});
  }
}

TEST(OpTable, EveryMinibatchBroadcastsWithTheSchedulerOnAndOff) {
  for (const OpCase& op : op_cases(5, 4)) {
    for (const unsigned pattern : batch_patterns(op)) {
      check(op, {{5, 4}, pattern, false, false});
      check(op, {{5, 4}, pattern, true, false});
      check(op, {{5, 4}, pattern, true, true});
    }
  }
}

TEST(OpTable, SizesOnEachSideOfEveryVectorWidth) {
  const Sizes all[] = {{3, 3},  {7, 3},  {8, 3},  {9, 3},  {15, 3}, {16, 4},
                       {17, 3}, {31, 3}, {33, 3}, {65, 3}, {3, 17}};
  for (const Sizes sizes : all) {
    for (const OpCase& op : op_cases(sizes.rows, sizes.columns)) {
      const std::vector<unsigned> patterns = batch_patterns(op);
      check(op, {sizes, patterns[sizes.rows % 3 == 2 || op.needs_batch ? 0 : 1], true,
                 sizes.rows % 3 != 0});
    }
  }
}

// A recording that kept a value in place of an address would still give the first call's result.
TEST(OpTable, AFunctionGivesWhatItsGraphDoesOnNewArguments) {
  for (const OpCase& op : op_cases(5, 4)) {
    for (const unsigned pattern : batch_patterns(op)) {
      SCOPED_TRACE(testing::Message() << op.text << ", minibatches " << pattern);
      ParameterCollection model;
      ParameterCollection others;
      const Arguments arguments(op, pattern, model, 1);
      const Arguments new_arguments(op, pattern, others, 2);
      IdleTrainer trainer(model);
      ComputationGraph g;
      const Expression y = op.build(g, arguments.in(g), 5, 4);
      const Expression weights = input(g, y.dim(), random_numbers(y.dim().size(), 3));
      const Expression loss = sum_batches(dot_product(y, weights));
      dynet::Function step({}, {loss, y}, trainer);
      model.copy_from(others);

      const NoiseState noise = noise_state();
      g.forward(loss);
      g.backward(loss);
      std::vector<std::vector<float>> wanted{as_vector(y.value())};
      for (const Parameter& p : arguments.parameters) wanted.push_back(as_vector(*p.gradients()));

      model.reset_gradient();
      set_noise_state(noise);
      float total = 0;
      std::vector<float> value(y.dim().size());
      step.run({}, {&total, value});
      for (size_t i = 0; i < wanted.size(); ++i) {
        expect_close(i == 0 ? value : as_vector(*arguments.parameters[i - 1].gradients()),
                     {wanted[i].begin(), wanted[i].end()});
      }
    }
  }
}

TEST(OpTable, HasARowForEveryOp) {
  // These read the weights that the rows are tested on; population_test.cc has their cases.
  std::string rows =
      " map( map_own( in( member_input( member_lookup( parameter( const_parameter( lookup( "
      "const_lookup(";
  // The rows reach these through the functions that users call.
  rows += " number_beside( raise( beside(";
  const std::set<std::string> not_ops = {"composing", "derivatives", "pullback"};
  for (const OpCase& op : op_cases(3, 3)) rows += ' ' + op.text;
  const auto has_row = [&](const std::string& call) {
    return std::ranges::any_of(std::string(" ({:"), [&](char before) {
      return rows.find(before + call) != std::string::npos;
    });
  };
  std::set<std::string> calls;
  for (const auto& file :
       std::filesystem::directory_iterator(TEST_DATA_DIR "/../../dynet_lite/ops")) {
    if (file.path().extension() != ".h" || not_ops.contains(file.path().stem())) continue;
    std::ifstream header(file.path());
    for (std::string last, word; header >> word; last = word) {
      if (last == "Expression" && word.find('(') != std::string::npos &&
          !word.starts_with("operator"))
        calls.insert(word.substr(0, word.find('(') + 1));
    }
  }
  ASSERT_GT(calls.size(), 100U);
  for (const std::string& call : calls)
    EXPECT_TRUE(has_row(call)) << call << "...) has no row in cases.cc";
}

}  // namespace
}  // namespace dynet::test
