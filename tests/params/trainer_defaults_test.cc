// What every trainer must get right without being asked: early steps, constants, and bad settings.

#include <cmath>
#include <memory>
#include <sstream>
#include <vector>

#include <gmock/gmock.h>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/expr.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"

namespace dynet {
namespace {

Parameter scalar_in(ParameterCollection& model, float value) {
  return model.add_parameters({1}, ParameterInitConst(value));
}

void add_slope(const Parameter& p, float slope) {
  ComputationGraph cg;
  cg.backward(parameter(cg, p) * slope);
}

float weight_of(const Parameter& p) { return as_scalar(*p.values()); }

struct OwnAdam : AdamTrainer {
  using AdamTrainer::AdamTrainer;
};

template <class T>
class AdamKin : public testing::Test {};
using AdamKinTypes = testing::Types<AdamTrainer, AmsgradTrainer, AdamWTrainer, OwnAdam>;
TYPED_TEST_SUITE(AdamKin, AdamKinTypes, );

// Under a steady gradient each corrected step equals the rate.
TYPED_TEST(AdamKin, CountsTheStepsOfEachParameter) {
  ParameterCollection model;
  const Parameter early = scalar_in(model, 0);
  Parameter thawed = scalar_in(model, 0);
  const Parameter idle = scalar_in(model, 0);
  const LookupParameter table = model.add_lookup_parameters(1, {1}, ParameterInitConst(0));
  TypeParam trainer(model, 0.01F);
  thawed.set_updated(false);
  for (int step = 0; step < 300; ++step) {
    add_slope(early, 1);
    trainer.update();
  }
  thawed.set_updated(true);
  const Parameter added = scalar_in(model, 0);
  for (int step = 0; step < 10; ++step) {
    ComputationGraph cg;
    cg.backward(parameter(cg, thawed) + parameter(cg, idle) + parameter(cg, added) +
                lookup(cg, table, 0U));
    trainer.update();
  }
  for (const Parameter& late : {thawed, idle, added}) EXPECT_NEAR(weight_of(late), -0.1, 1e-4);
  EXPECT_NEAR(as_scalar(table.values()->front()) * table.current_weight_decay(), -0.1, 1e-4);

  trainer.restart();
  add_slope(added, 1);
  trainer.update();
  EXPECT_NEAR(weight_of(added), -0.11, 1e-4);
}

template <class T>
class AnyRule : public testing::Test {
 protected:
  ParameterCollection model;
  Parameter p = model.add_parameters({2}, ParameterInitConst(0.5F));
};
using AnyRuleTypes = testing::Types<SimpleSGDTrainer, MomentumSGDTrainer, AdagradTrainer,
                                    AdadeltaTrainer, RMSPropTrainer, AdamWTrainer, EGTrainer>;
TYPED_TEST_SUITE(AnyRule, AnyRuleTypes, );

TYPED_TEST(AnyRule, LeavesAloneWhatIsReadOnlyAsAConstant) {
  ParameterCollection& model = this->model;
  const Parameter constant = scalar_in(model, 1);
  const Parameter stopped = scalar_in(model, 1);
  const LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitConst(1));
  model.set_weight_decay_lambda(0.1F);
  TypeParam trainer(model);
  trainer.sparse_updates_enabled = false;
  for (int step = 0; step < 4; ++step) {
    ComputationGraph cg;
    // The first step trains `constant`, which leaves it a momentum. The last reads none of them.
    Expression loss = pick(parameter(cg, this->p), 0U);
    if (step < 3) {
      loss = loss * (step == 0 ? parameter(cg, constant) : const_parameter(cg, constant)) *
             nobackprop(parameter(cg, stopped)) * const_lookup(cg, table, 0U);
    }
    const float before = weight_of(constant);
    cg.backward(loss);
    trainer.update();
    EXPECT_EQ(weight_of(constant) == before, step > 0);
  }
  EXPECT_EQ(weight_of(stopped), 1);
  EXPECT_EQ(table.current_weight_decay(), 1);
  EXPECT_THAT(as_vector(table.get_storage().all_values), testing::Each(1));
}

TYPED_TEST(AnyRule, TakesAStepOrRefusesItAtAnyScale) {
  for (const float slope : {1e10F, 1e17F, 1e21F, 3e38F}) {
    this->p.set_value({0.5F, 0.5F});
    TypeParam trainer(this->model);
    trainer.clipping_enabled = false;
    ComputationGraph cg;
    cg.backward(pick(parameter(cg, this->p), 0U) * slope);
    const bool refused = test::throws_with([&] { trainer.update(); }, {"overflow", "clipping"});
    const float weight = as_vector(*this->p.values())[0];
    EXPECT_TRUE(refused ? weight == 0.5F : std::isfinite(weight) && weight < 0.5F) << slope;
    EXPECT_TRUE(slope > 1e10F || !refused);
  }
}

TEST(TrainerDefaults, NormsAndClippingDoNotDependOnTheUnit) {
  for (const float unit : {1e-30F, 1.F, 1e30F, 3e38F}) {
    ParameterCollection model;
    const Parameter p = model.add_parameters({100}, ParameterInitConst(unit));
    p.get_storage().accumulate_grad(*p.values());
    if (unit < 1e38F) {
      EXPECT_FLOAT_EQ(model.gradient_l2_norm(), 10 * unit);
    }
    model.project_weights(unit / 2);
    EXPECT_NEAR(as_vector(*p.values())[0] / unit, 0.05, 1e-6);
    if (unit < 1) continue;
    model.project_weights(0);
    SimpleSGDTrainer(model, 1).update();
    EXPECT_NEAR(as_vector(*p.values())[0], -0.5, 1e-5);
  }
}

TEST(TrainerDefaults, SettingsOutOfRangeAreRefused) {
  ParameterCollection model;
  const Parameter p = scalar_in(model, -1);
  EXPECT_ERROR(SimpleSGDTrainer(model, NAN), "SimpleSGDTrainer", "learning rate");
  EXPECT_ERROR(MomentumSGDTrainer(model, 0.1F, 1.5F), "MomentumSGDTrainer", "momentum");
  EXPECT_ERROR(EGTrainer(model, 0.1F, NAN), "EGTrainer", "momentum");
  EXPECT_ERROR(AdagradTrainer(model, 0.1F, -1), "AdagradTrainer", "epsilon");
  EXPECT_ERROR(AdadeltaTrainer(model, 0), "AdadeltaTrainer", "epsilon");
  EXPECT_ERROR(AdadeltaTrainer(model, 1e-6F, -0.1F), "rho");
  EXPECT_ERROR(RMSPropTrainer(model, 0.1F, 1e-8F, 1), "RMSPropTrainer", "rho");
  EXPECT_ERROR(AmsgradTrainer(model, 0.1F, 0.9F, 1), "betas");
  EXPECT_ERROR(AdamWTrainer(model, 0.1F, 0.9F, 0.99F, 1e-8F, -1), "weight decay");
  EXPECT_ERROR(CyclicalSGDTrainer(model, 0.1F, 0.2F, 10, 2), "gamma");

  add_slope(p, 10);
  EXPECT_ERROR(EGTrainer(model).update(), "EGTrainer", "/_0", "positive");
  AdamTrainer trainer(model);
  trainer.learning_rate = INFINITY;
  EXPECT_ERROR(trainer.update(), "learning rate");
  EXPECT_EQ(weight_of(p), -1);
  EXPECT_EQ(as_scalar(*p.gradients()), 10);
  EXPECT_EQ(trainer.clips, 0);
}

TEST(TrainerDefaults, WithNoEpsilonAVanishingGradientTakesNoLongStep) {
  for (const float slope : {0.F, 1e-30F, 1e-19F}) {
    ParameterCollection model;
    const Parameter p = scalar_in(model, 0);
    AdamTrainer adam(model, 0.1F, 0.9F, 0.999F, 0);
    AdagradTrainer adagrad(model, 0.1F, 0);
    RMSPropTrainer rms_prop(model, 0.01F, 0);
    for (Trainer* trainer : std::vector<Trainer*>{&adam, &adagrad, &rms_prop}) {
      const float before = weight_of(p);
      add_slope(p, slope);
      trainer->update();
      EXPECT_NEAR(weight_of(p), before, slope > 0 ? 0.1001 : 0);
    }
  }
}

TEST(TrainerDefaults, CountsPastTheLastWholeFloat) {
  ParameterCollection model;
  SimpleSGDTrainer trainer(model);
  trainer.updates = 1 << 24;
  trainer.update();
  std::stringstream state;
  trainer.save(state);
  SimpleSGDTrainer resumed(model);
  resumed.populate(state);
  EXPECT_EQ(resumed.updates, (1 << 24) + 1);
}

TEST(TrainerDefaults, OutlivesTheHandleThatItWasGiven) {
  ParameterCollection model;
  auto head = std::make_unique<ParameterCollection>(model.add_subcollection("head"));
  const Parameter p = scalar_in(*head, 1);
  SimpleSGDTrainer trainer(*head, 0.25F);
  head.reset();
  add_slope(p, 1);
  trainer.update();
  EXPECT_EQ(weight_of(p), 0.75F);
}

TEST(TrainerDefaults, AnOwnRuleLeavesUnusedRowsUntouched) {
  ParameterCollection model(0.01F);
  const LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitConst(1));
  OwnAdam trainer(model);
  for (int step = 0; step < 3; ++step) {
    ComputationGraph cg;
    cg.backward(lookup(cg, table, 0U));
    trainer.update();
  }
  EXPECT_EQ(as_scalar(table.values()->back()), 1);
  EXPECT_FLOAT_EQ(table.current_weight_decay(), 0.99F * 0.99F * 0.99F);
}

TEST(MovingAverages, OfSteadyWeightsAreThoseWeights) {
  for (const bool exponential : {true, false}) {
    ParameterCollection model;
    const Parameter p = scalar_in(model, 0.3F);
    SimpleSGDTrainer trainer(model);
    exponential ? trainer.exponential_moving_average(0.9999F) : trainer.cumulative_moving_average();
    for (int step = 0; step < 1000; ++step) trainer.update();
    trainer.swap_params_to_moving_average();
    EXPECT_EQ(weight_of(p), 0.3F);
  }
}

TEST(MovingAverages, GiveWayToWeightsThatAreSetMeanwhile) {
  for (const bool save_weights : {true, false}) {
    ParameterCollection model;
    Parameter same = scalar_in(model, 0);
    const Parameter written = scalar_in(model, 0);
    SimpleSGDTrainer trainer(model, 1);
    trainer.cumulative_moving_average();
    for (int step = 0; step < 2; ++step) {
      add_slope(same, 1);
      trainer.update();
    }
    trainer.swap_params_to_moving_average(save_weights);
    same.set_value({weight_of(same)});
    TensorTools::set_element(*written.values(), 0, 7);
    trainer.update();
    EXPECT_EQ(weight_of(same), -1.5F);
    EXPECT_EQ(weight_of(written), 7);
  }
}

}  // namespace
}  // namespace dynet
