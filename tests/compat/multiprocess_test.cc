#include <unistd.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include <gtest/gtest.h>

#include <dynet/mp.h>

#include "support/errors.h"
#include "support/files.h"

namespace dynet {
namespace {

/// Fits y = 3x. A datum of 0 throws, and a negative one ends its process.
struct Learner : mp::ILearner<float, float> {
  float LearnFromDatum(const float& x, bool learn) override {
    if (x == 0) throw std::runtime_error("a bad datum");
    if (x < 0) _exit(1);
    ComputationGraph cg;
    const Expression loss = square(parameter(cg, slope) * x - 3 * x);
    const float value = as_scalar(cg.forward(loss));
    if (learn) cg.backward(loss);
    return value;
  }
  void SaveModel() override { saved.push_back(as_scalar(*slope.values())); }

  ParameterCollection model;
  Parameter slope = model.add_parameters({1}, ParameterInitConst(0));
  SimpleSGDTrainer trainer{model, 0.05F};
  std::vector<float> saved;
};

struct Multiprocess : testing::Test {
  Multiprocess() {
    DynetParams params;
    params.random_seed = 1;
    params.shared_parameters = true;
    initialize(params);
  }
  ~Multiprocess() override { cleanup(); }

  const std::vector<float> ones = std::vector<float>(30, 1);
};

TEST_F(Multiprocess, WorkersTrainTheParentsWeights) {
  Learner learner;
  mp::run_multi_process<float, float>(2, &learner, &learner.trainer, ones, {1, 2}, 4, 20, 0);
  ASSERT_GT(learner.saved.size(), 1U);
  EXPECT_LT(learner.saved.front(), 2.9);
  EXPECT_NEAR(learner.saved.back(), 3, 0.02);
}

TEST_F(Multiprocess, EachDatumCountsOnce) {
  Learner learner;
  learner.trainer.learning_rate = 0;
  EXPECT_EQ(mp::run_mp_minibatch_trainer(3, &learner, &learner.trainer, ones), 30 * 9);
  EXPECT_EQ(mp::run_sp_minibatch_trainer(&learner, nullptr, ones), 30 * 9);
  EXPECT_EQ(learner.model.gradient_l2_norm(), 0);
  EXPECT_EQ(mp::run_mp_minibatch(3, &learner, ones), 30 * 9);
  EXPECT_EQ(learner.model.gradient_l2_norm(), 30 * 6);
}

/// Its gradient is always 1, so the order of the updates does not matter.
struct SteadyLearner : Learner {
  float LearnFromDatum(const float& /*x*/, bool /*learn*/) override {
    ComputationGraph cg;
    cg.backward(parameter(cg, slope));
    return 0;
  }
};

template <class Rule>
void expect_as_in_one_process() {
  SteadyLearner forked;
  SteadyLearner alone;
  Rule forked_trainer(forked.model);
  Rule own_trainer(alone.model);
  forked_trainer.exponential_moving_average(0.5F, 2);
  own_trainer.exponential_moving_average(0.5F, 2);
  const std::vector<float> data(5);
  for (int call = 0; call < 4; ++call) {
    mp::run_mp_minibatch_trainer(3, &forked, &forked_trainer, data);
    mp::run_sp_minibatch_trainer(&alone, &own_trainer, data);
  }
  std::ostringstream forked_state;
  std::ostringstream own_state;
  forked_trainer.save(forked_state);
  own_trainer.save(own_state);
  EXPECT_EQ(forked_state.str(), own_state.str());
  EXPECT_EQ(as_scalar(*forked.slope.values()), as_scalar(*alone.slope.values()));
}

TEST_F(Multiprocess, TheTrainersStateIsSharedAndOutlastsEachCall) {
  expect_as_in_one_process<MomentumSGDTrainer>();
  expect_as_in_one_process<AdamTrainer>();
  expect_as_in_one_process<CyclicalSGDTrainer>();
}

TEST_F(Multiprocess, AWorkerThatDiesWithTheLockHoldsNoOtherUp) {
  struct Dying : SimpleSGDTrainer {
    using SimpleSGDTrainer::SimpleSGDTrainer;
    void update() override { _exit(1); }
  };
  Learner learner;
  Dying trainer(learner.model);
  EXPECT_ERROR(mp::run_mp_minibatch_trainer(3, &learner, &trainer, ones), "its process ended");
}

TEST_F(Multiprocess, OneProcessUpdatesAfterEachBatch) {
  Learner learner;
  mp::run_single_process<float, float>(&learner, &learner.trainer, ones, {1}, 1, 0, 0, 7);
  EXPECT_EQ(learner.trainer.updates, 5);
  EXPECT_EQ(learner.saved.size(), 1U);
}

TEST_F(Multiprocess, AWorkersFailureReachesTheParent) {
  Learner learner;
  const auto run = [&](const std::vector<float>& data) {
    mp::run_mp_minibatch_trainer(2, &learner, &learner.trainer, data);
  };
  EXPECT_ERROR(run({1, 0, 1}), "a bad datum");
  EXPECT_ERROR(run({1, -1, 1}), "its process ended");
}

TEST_F(Multiprocess, ABufferedLogGetsEachLineOnce) {
  struct Logger : Learner {
    float LearnFromDatum(const float& x, bool learn) override {
      std::clog << "worker\n";
      return Learner::LearnFromDatum(x, learn);
    }
  } learner;
  const test::ScratchFolder folder;
  std::ofstream log(folder.path("log"), std::ios::app);
  std::streambuf* const usual = std::clog.rdbuf(log.rdbuf());
  std::clog << "parent\n";
  EXPECT_NO_THROW((mp::run_mp_minibatch_trainer<float, float>(2, &learner, &learner.trainer, {1})));
  std::clog.rdbuf(usual);
  log.close();
  EXPECT_EQ(test::read_file(folder.path("log")), "parent\nworker\n");
}

TEST_F(Multiprocess, NeedsSharedWeights) {
  cleanup();
  Learner learner;
  EXPECT_ERROR(mp::run_mp_minibatch_trainer(2, &learner, &learner.trainer, ones), "/_0", "shared");
}

}  // namespace
}  // namespace dynet
