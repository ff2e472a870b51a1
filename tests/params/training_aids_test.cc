// Rates for parts of a model, schedules and minibatches.

#include <cmath>
#include <numeric>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/expr.h"
#include "dynet_lite/minibatches.h"
#include "dynet_lite/schedules.h"
#include "dynet_lite/training.h"
#include "support/errors.h"

namespace dynet {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

/// Two weights of 1, of which the second lies in a subcollection.
struct TwoParts {
  /// With the gradients 3 and 4.
  std::vector<float> step(Trainer& trainer) const {
    ComputationGraph g;
    const Expression loss = 3 * parameter(g, outer) + 4 * parameter(g, inner);
    g.backward(loss);
    trainer.update();
    return {as_scalar(*outer.values()), as_scalar(*inner.values())};
  }

  ParameterCollection model;
  ParameterCollection part = model.add_subcollection("part");
  Parameter outer = model.add_parameters({1}, ParameterInitConst(1));
  Parameter inner = part.add_parameters({1}, ParameterInitConst(1));
};

auto are_near(const std::vector<float>& wanted) { return Pointwise(FloatNear(1e-6), wanted); }

TEST(ScaledRates, ShareOneClippingNorm) {
  TwoParts net;
  SimpleSGDTrainer trainer(net.model, 0.1F);
  trainer.clip_threshold = 2.5F;
  trainer.scale_rates(net.part, 7);
  trainer.scale_rates(net.part, 2);
  EXPECT_THAT(net.step(trainer), are_near({1 - 0.15F, 1 - 0.4F}));
  EXPECT_EQ(trainer.learning_rate, 0.1F);
}

TEST(ScaledRates, ScaleAdamWsDecay) {
  TwoParts net;
  AdamWTrainer trainer(net.model, 0.1F);
  trainer.weight_decay = 0.5F;
  trainer.scale_rates(net.part, 2, 0);
  EXPECT_THAT(net.step(trainer), are_near({0.95F - 0.1F, 1 - 0.2F}));
}

TEST(ScaledRates, RefuseAForeignPartAndABadFactor) {
  TwoParts net;
  SimpleSGDTrainer trainer(net.part);
  EXPECT_ERROR(trainer.scale_rates(net.model, 2), "scale_rates", "does not train");
  EXPECT_ERROR(trainer.scale_rates(net.part, NAN), "scale_rates", "finite");
}

TEST(Freezing, HoldsAWholeCollection) {
  TwoParts net;
  SimpleSGDTrainer trainer(net.model, 0.1F);
  net.part.set_updated(false);
  EXPECT_THAT(net.step(trainer), are_near({0.7F, 1}));
  net.part.set_updated(true);
  EXPECT_THAT(net.step(trainer), are_near({0.4F, 0.6F}));
}

TEST(Schedules, FollowTheirFormulas) {
  const auto expect_start = [](const Schedule& schedule, const std::vector<double>& wanted) {
    for (size_t i = 0; i < wanted.size(); ++i)
      EXPECT_THAT(schedule(i), DoubleNear(wanted[i], 1e-12));
  };
  expect_start(warm_up(4), {0.25, 0.5, 0.75, 1, 1, 1});
  expect_start(cosine_decay(3, 0.2), {1, 0.8, 0.4, 0.2, 0.2});
  expect_start(warm_up(2, step_decay(2, 0.5)), {0.5, 1, 1, 1, 0.5, 0.5, 0.25});
  EXPECT_ERROR(cosine_decay(0), "cosine_decay", "1 or more");
}

TEST(Schedules, ResumeWithTheTrainersState) {
  TwoParts net;
  SimpleSGDTrainer first(net.model, 0.1F);
  SimpleSGDTrainer second(net.model, 0.1F);
  first.rate_schedule = second.rate_schedule = step_decay(1, 0.5);
  net.step(first);
  std::stringstream state;
  first.save(state);
  second.populate(state);
  EXPECT_THAT(net.step(second), are_near({1 - 0.45F, 1 - 0.6F}));
  EXPECT_EQ(second.scheduled_rate(), 0.025F);
  second.rate_schedule = [](uint64_t /*updates*/) { return NAN; };
  EXPECT_ERROR(net.step(second), "rate_schedule", "finite");
  EXPECT_NEAR(as_scalar(*net.outer.values()), 0.55F, 1e-6);
}

TEST(Minibatches, CoverEachEpochOnceInAnOrderOfItsOwn) {
  Minibatches batches(23, 10, 5);
  std::vector<unsigned> all(23);
  std::iota(all.begin(), all.end(), 0U);
  std::vector<unsigned> seen;
  std::vector<size_t> sizes;
  for (const std::vector<unsigned>& batch : batches.epoch(1)) {
    seen.insert(seen.end(), batch.begin(), batch.end());
    sizes.push_back(batch.size());
  }
  EXPECT_THAT(sizes, ElementsAre(10, 10, 3));
  EXPECT_THAT(seen, testing::UnorderedElementsAreArray(all));
  EXPECT_NE(batches.at(0), batches.at(3));
  EXPECT_NE(batches.at(0), Minibatches(23, 10, 6).at(0));
  EXPECT_EQ(batches.epoch(2)[1], Minibatches(23, 10, 5).at(7));
  EXPECT_ERROR(Minibatches(5, 0, 1), "Minibatches", "1 or more");
}

TEST(Minibatches, MakeEveryOrderAsLikely) {
  Minibatches batches(3, 3, 1);
  std::map<std::vector<unsigned>, int> counts;
  for (uint64_t step = 0; step < 1800; ++step) ++counts[batches.at(step)];
  ASSERT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 300, 60);
}

}  // namespace
}  // namespace dynet
