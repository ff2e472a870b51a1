#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/params/collection.h"
#include "dynet_lite/params/init.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"

namespace dynet {
namespace {

using testing::ElementsAre;

class Graph : public testing::Test {
 protected:
  ParameterCollection model;
  Parameter w = model.add_parameters({2, 2}, ParameterInitFromVector({1, 2, 3, 4}));
  ComputationGraph cg;
};

TEST_F(Graph, ForwardReadsBoundInputsAgainAndIncrementalForwardDoesNot) {
  std::vector<float> values;
  const Expression y = parameter(cg, w) * input(cg, {2}, &values);
  EXPECT_ERROR(cg.forward(y), "input: ", "0 values", "needs 2");
  values = {1, 0};
  EXPECT_THAT(as_vector(cg.forward(y)), ElementsAre(1, 2));
  values = {0, 1};
  EXPECT_THAT(as_vector(cg.incremental_forward(y * 2)), ElementsAre(2, 4));
  EXPECT_THAT(as_vector(cg.forward(y)), ElementsAre(3, 4));
}

TEST_F(Graph, ABoundVectorOfLabelsMayStartEmptyAndChangeLength) {
  const LookupParameter table =
      model.add_lookup_parameters(3, {2}, ParameterInitFromVector({0, 0, 1, 1, 2, 2}));
  std::vector<unsigned> rows;
  const Expression losses = pickneglogsoftmax(lookup(cg, table, &rows), 1U);
  EXPECT_ERROR(cg.forward(losses), "lookup: ", "0 indices");
  for (const unsigned count : {3, 1, 5}) {
    rows.assign(count, 2);
    EXPECT_THAT(
        as_vector(cg.forward(losses)),
        testing::AllOf(testing::SizeIs(count), testing::Each(testing::FloatEq(std::log(2.F)))));
  }
  rows = {3};
  EXPECT_ERROR(cg.forward(losses), "lookup: ", "index 3", "size 3");
}

TEST_F(Graph, WeightsWrittenThroughTheirTensorAreSeen) {
  const Expression y = sum_elems(parameter(cg, w) * ones(cg, {2}));
  EXPECT_EQ(as_scalar(cg.forward(y)), 10);
  TensorTools::set_element(*w.values(), 0, 11);
  EXPECT_EQ(as_scalar(cg.forward(y)), 20);
}

TEST_F(Graph, ForwardDrawsFreshNoiseAndNothingElseDoes) {
  const Expression z = random_normal(cg, {2, 2});
  const Expression loss = sum_elems(cmult(z, parameter(cg, w)));
  const float first = as_scalar(cg.forward(loss));
  EXPECT_EQ(as_scalar(cg.incremental_forward(loss)), first);
  cg.backward(loss);
  EXPECT_EQ(as_vector(*w.gradients()), as_vector(z.value()));
  EXPECT_NE(as_scalar(cg.forward(loss)), first);
}

TEST_F(Graph, RevertRemovesLaterNodesAndKeepsEarlierValues) {
  const Expression z = random_normal(cg, {100});
  const std::vector<float> drawn = as_vector(z.value());
  const float* place = nullptr;
  for (int round = 0; round < 3; ++round) {
    cg.checkpoint();
    const Expression later = z + 1.F;
    EXPECT_EQ(as_vector(later.value())[7], drawn[7] + 1);
    EXPECT_TRUE(place == nullptr || place == later.value().v) << "the memory was not reused";
    place = later.value().v;
    cg.revert();
    cg.checkpoint();
    ones(cg, {100});
    EXPECT_ERROR(later.value(), "stale", "revert");
    cg.revert();
  }
  EXPECT_EQ(as_vector(z.value()), drawn);
}

TEST_F(Graph, SubtractionsPrintAsTheyWereWritten) {
  const Expression x = ones(cg, {2});
  sum({x - 2, 3 - x, -x});
  std::ostringstream dot;
  cg.print_graphviz(dot);
  for (const char* text : {"operator-(v0, 2)", "operator-(3, v0)", "operator-(v0)"})
    EXPECT_THAT(dot.str(), testing::HasSubstr(text));
}

TEST_F(Graph, AStaleOrForeignExpressionIsAnError) {
  auto other = std::make_unique<ComputationGraph>();
  const Expression foreign = ones(*other, {2});
  const Expression own = ones(cg, {2});
  EXPECT_ERROR(own + foreign, "operator+: ", "different graphs");
  EXPECT_ERROR(cg.forward(foreign), "forward: ", "another graph");
  other = std::make_unique<ComputationGraph>();
  EXPECT_TRUE(foreign.is_stale());
  EXPECT_ERROR(tanh(foreign), "tanh: ", "stale", "gone");
  EXPECT_ERROR(tanh(Expression()), "tanh: ", "empty");
  EXPECT_EQ(as_scalar(sum_elems(own).value()), 2);
  cg.clear();
  EXPECT_ERROR(own.dim(), "stale", "cleared");
}

TEST_F(Graph, StaysUsableAfterARefusedNode) {
  const Expression x = ones(cg, Dim({1, 2}, 64));
  EXPECT_ERROR(affine_transform({zeros(cg, {2}), parameter(cg, w), x}),
               "affine_transform: W {2,2} cannot multiply x {1,2X64}; reshape x to {2}");
  EXPECT_ERROR(zeros(cg, {1U << 20, 1U << 20}), "zeros: ", "too large");
  EXPECT_ERROR(cg.backward(x), "backward: ", "not a scalar");
  EXPECT_ERROR(x.gradient(), "gradient: ", "call backward");
  EXPECT_EQ(as_scalar(cg.forward(sum_batches(sum_elems(x)))), 128);
}

TEST_F(Graph, KeepsItsParametersAlive) {
  Expression y;
  {
    ParameterCollection brief;
    y = parameter(cg, brief.add_parameters({1}, ParameterInitConst(2))) +
        lookup(cg, brief.add_lookup_parameters(1, {1}, ParameterInitConst(3)), 0U);
  }
  const std::vector<float> reuse_of_the_memory(64, 9.F);
  EXPECT_EQ(as_scalar(cg.forward(y)), 5);
  cg.backward(y);
}

TEST_F(Graph, InputsAndConstantParametersHaveAGradientThatTrainsNothing) {
  const Expression x = input(cg, {2}, std::vector<float>{1, 1});
  const Expression constant_weights = const_parameter(cg, w);
  const Expression loss = sum_elems(constant_weights * x);
  for (const bool full : {false, true}) {
    cg.backward(loss, full);
    EXPECT_THAT(as_vector(x.gradient()), ElementsAre(3, 7));
    EXPECT_THAT(as_vector(constant_weights.gradient()), ElementsAre(1, 1, 1, 1));
    EXPECT_THAT(as_vector(*w.gradients()), ElementsAre(0, 0, 0, 0));
  }
}

TEST_F(Graph, EveryNodeGivesItsGradientInAnyOrder) {
  Parameter frozen = model.add_parameters({2}, ParameterInitConst(1));
  frozen.set_updated(false);
  const LookupParameter table = model.add_lookup_parameters(1, {2}, ParameterInitConst(0));
  const Expression unused = sqrt(zeros(cg, {1}));
  const Expression row = const_lookup(cg, table, 0U);
  const Expression sum = parameter(cg, frozen) + 2 * row;
  const Expression cut = nobackprop(sum);
  cg.backward(sum_elems(parameter(cg, w) * (sum + cut)));
  EXPECT_THAT(as_vector(parameter(cg, w).gradient()), ElementsAre(2, 2, 2, 2));
  EXPECT_EQ(as_scalar(unused.gradient()), 0);
  EXPECT_THAT(as_vector(row.gradient()), ElementsAre(6, 14));
  EXPECT_THAT(as_vector(cut.gradient()), ElementsAre(3, 7));
  EXPECT_THAT(as_vector(parameter(cg, frozen).gradient()), ElementsAre(3, 7));
  EXPECT_THAT(as_vector(*w.gradients()), ElementsAre(2, 2, 2, 2));
  EXPECT_FALSE(table.get_storage().has_grad());
}

TEST_F(Graph, CheckValidityLetsMasksThrough) {
  cg.set_check_validity(true);
  const Expression scores = parameter(cg, w) * ones(cg, {2});
  const Expression masked = scores + input(cg, {2}, std::vector<float>{0, -INFINITY});
  EXPECT_THAT(as_vector(softmax(masked).value()), ElementsAre(1, 0));
  EXPECT_EQ(as_scalar(pick(-log_softmax(masked), 0U).value()), 0);
  EXPECT_EQ(as_scalar(pick(log_softmax(scores, {1}), 1U).value()), 0);
  const Expression ruled_out = pick(scores, 0U) + -INFINITY;
  cg.backward(logsumexp({ruled_out, pick(scores, 1U)}) + pickneglogsoftmax(masked, 0U));

  cg.set_immediate_compute(true);
  EXPECT_ERROR(pickneglogsoftmax(masked, 1U), "NaN or Inf", "pickneglogsoftmax");
  EXPECT_ERROR(masked * 0.F, "NaN or Inf");
  EXPECT_ERROR(input(cg, INFINITY), "NaN or Inf");
  EXPECT_ERROR(exp(scores * 100), "NaN or Inf", "exp(");
}

TEST_F(Graph, AFusedValueIsThatOfTheForwardPassEvenAfterAnUpdate) {
  const Expression doubled = parameter(cg, w) * 2;
  const Expression shifted = doubled + 1.F;
  cg.backward(sum_elems(shifted));
  SimpleSGDTrainer(model).update();
  EXPECT_THAT(as_vector(doubled.value()), ElementsAre(2, 4, 6, 8));
  EXPECT_THAT(as_vector(shifted.value()), ElementsAre(3, 5, 7, 9));
}

TEST_F(Graph, CheckValidityNamesTheFirstBadNode) {
  cg.set_check_validity(true);
  const Expression root = sqrt(parameter(cg, w) - 1.F);
  EXPECT_ERROR(cg.backward(sum_elems(root)), "gradient", "sqrt(v2)");
  EXPECT_ERROR(cg.forward(tanh(log(root - 1.F))), "value", "log(");
  cg.clear();
  cg.set_immediate_compute(true);
  EXPECT_ERROR(log(zeros(cg, {1})), "v1 = log(v0)");
}

TEST_F(Graph, ANanLossWithAFiniteGradientStopsTheUpdate) {
  SimpleSGDTrainer trainer(model);
  cg.backward(sum_elems(log(-parameter(cg, w))));
  EXPECT_ERROR(trainer.update(), "NaN");
  EXPECT_THAT(as_vector(*w.values()), ElementsAre(1, 2, 3, 4));
}

TEST_F(Graph, ManyThreadsAddToSharedParameters) {
  const LookupParameter table = model.add_lookup_parameters(4, {2}, ParameterInitConst(1));
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (unsigned t = 0; t < 4; ++t) {
    threads.emplace_back([&] {
      for (unsigned step = 0; step < 2000; ++step) {
        ComputationGraph own;
        own.backward(sum_elems(parameter(own, w) * lookup(own, table, step % 4)) +
                     sum_elems(parameter(own, w)));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(as_vector(*w.gradients()), testing::Each(16000));
  EXPECT_THAT(as_vector(table.get_storage().grads[3]), ElementsAre(6000, 14000));
}

TEST_F(Graph, AChildTrainsThoughAnotherThreadHeldAGradientAtTheFork) {
  if (w.get_storage().device->type != DeviceType::CPU) GTEST_SKIP() << "A GPU does not fork.";
  std::thread([&] { w.get_storage().gradient_mutex.lock(); }).join();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    cg.backward(sum_elems(parameter(cg, w)));
    _exit(as_vector(*w.gradients()) == std::vector<float>(4, 1) ? 0 : 1);
  }
  w.get_storage().gradient_mutex.unlock();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Graph, EachThreadHasItsOwnRepeatableNoise) {
  const auto draw_as = [](unsigned number) {
    float drawn = 0;
    std::thread([&] {
      set_noise_thread(number);
      ComputationGraph own;
      drawn = as_scalar(random_normal(own, {1}).value());
    }).join();
    return drawn;
  };
  EXPECT_EQ(draw_as(1), draw_as(1));
  EXPECT_NE(draw_as(1), draw_as(2));
}

TEST_F(Graph, RunsAChainOfAMillionNodesWithoutRecursion) {
  const Parameter one = model.add_parameters({1, 1}, ParameterInitConst(1));
  const Expression factor = parameter(cg, one);
  Expression y = ones(cg, {1});
  for (int i = 0; i < 500000; ++i) y = rectify(factor * y);
  EXPECT_EQ(as_scalar(cg.forward(y)), 1);
  cg.backward(y);
  EXPECT_EQ(as_scalar(*one.gradients()), 500000);
}

TEST_F(Graph, EverChangingConstantsLeaveTheResultsRight) {
  for (int step = 0; step < 20000; ++step) {
    ComputationGraph own;
    const auto shift = static_cast<float>(step);
    ASSERT_EQ(as_scalar(own.forward(sum_elems(parameter(own, w) * ones(own, {2}) + shift))),
              10 + 2 * shift);
  }
}

}  // namespace
}  // namespace dynet
