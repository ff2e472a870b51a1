#include <cmath>
#include <fstream>
#include <functional>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/train/clip_up.h"
#include "dynet_lite/train/trainers.h"
#include "support/errors.h"
#include "support/small_model.h"

namespace dynet {
namespace {

using test::SmallModel;
using testing::Each;
using testing::FloatNear;
using testing::Pointwise;

/// One weight and its running state, for the rules as the papers give them.
struct Cell {
  double w, a = 0, b = 0, c = 0;
};
using Rule = std::function<void(Cell& cell, double g, int t)>;

void adam(Cell& x, double g, int t, bool keep_largest) {
  x.a = 0.9 * x.a + 0.1 * g;
  x.b = 0.999 * x.b + 0.001 * g * g;
  x.c = keep_largest ? std::max(x.c, x.b) : x.b;
  const double correction = std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t));
  x.w -= 0.001 * correction * x.a / (std::sqrt(x.c) + 1e-8);
}

/// A subclass goes through update_params and its kin rather than the fused pass.
template <class Base>
struct Subclass : Base {
  using Base::Base;
};

/// `shrinkage` multiplies every weight before the rule.
template <class T>
void follow(const Rule& rule, double shrinkage, float decay, bool sparse) {
  constexpr size_t kTableStart = 35;
  constexpr size_t kTableEnd = 47;
  SmallModel small(decay);
  T trainer(small.model);
  trainer.sparse_updates_enabled = sparse;
  std::vector<Cell> cells;
  for (const float w : small.weights()) cells.push_back({w});
  for (int t = 1; t <= 12; ++t) {
    const size_t row = t % 3;
    small.add_gradient(row, t % 2 == 0 ? 2.F : 0.1F);
    const double scale = std::min(1.0, 5.0 / small.model.gradient_l2_norm());
    const std::vector<float> g = small.gradients();
    trainer.update();
    const std::vector<float> weights = small.weights();
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool unused_row = i >= kTableStart && i < kTableEnd && (i - kTableStart) / 3 != row;
      cells[i].w *= shrinkage;
      if (!sparse || !unused_row) rule(cells[i], scale * g[i], t);
      cells[i].w *= 1 - decay;
      ASSERT_NEAR(weights[i], cells[i].w, 3e-6) << "step " << t << ", weight " << i;
    }
    ASSERT_THAT(small.gradients(), Each(0));
  }
  EXPECT_EQ(trainer.clips, 6);
}

template <class T>
void expect_rule(const Rule& rule, double shrinkage = 1) {
  for (const float decay : {0.F, 0.2F}) {
    for (const bool sparse : {true, false}) {
      SCOPED_TRACE(testing::Message() << "decay " << decay << ", sparse " << sparse);
      follow<T>(rule, shrinkage, decay, sparse);
      follow<Subclass<T>>(rule, shrinkage, decay, sparse);
    }
  }
}

TEST(Rule, Sgd) {
  expect_rule<SimpleSGDTrainer>([](Cell& x, double g, int) { x.w -= 0.1 * g; });
}

TEST(Rule, Momentum) {
  expect_rule<MomentumSGDTrainer>([](Cell& x, double g, int) {
    x.a = 0.9 * x.a - 0.01 * g;
    x.w += x.a;
  });
}

TEST(Rule, Adagrad) {
  expect_rule<AdagradTrainer>([](Cell& x, double g, int) {
    x.a += g * g;
    x.w -= 0.1 * g / std::sqrt(x.a + 1e-20);
  });
}

TEST(Rule, Adadelta) {
  expect_rule<AdadeltaTrainer>([](Cell& x, double g, int) {
    x.a = 0.95 * x.a + 0.05 * g * g;
    const double change = g * std::sqrt(x.b + 1e-6) / std::sqrt(x.a + 1e-6);
    x.b = 0.95 * x.b + 0.05 * change * change;
    x.w -= change;
  });
}

TEST(Rule, RmsProp) {
  expect_rule<RMSPropTrainer>([](Cell& x, double g, int) {
    x.a = 0.95 * x.a + 0.05 * g * g;
    x.w -= 0.1 * g / std::sqrt(x.a + 1e-20);
  });
}

TEST(Rule, AdamAndItsKin) {
  const Rule plain = [](Cell& x, double g, int t) { adam(x, g, t, false); };
  expect_rule<AdamTrainer>(plain);
  expect_rule<AdamWTrainer>(plain, 1 - 0.001 * 0.01);
  expect_rule<AmsgradTrainer>([](Cell& x, double g, int t) { adam(x, g, t, true); });
}

/// Two weights whose gradient never changes.
struct Pair {
  void step(Trainer& trainer) {
    float gradient[] = {1, -0.5F};
    w.get_storage().accumulate_grad({{2}, gradient, nullptr, DeviceMempool::NONE});
    trainer.update();
  }
  void expect(float first, float second) const {
    EXPECT_THAT(as_vector(*w.values()), Pointwise(FloatNear(2e-6F), {first, second}));
  }

  ParameterCollection model;
  Parameter w = model.add_parameters({2}, ParameterInitFromVector({0.25F, 0.75F}));
};

TEST(Rule, ExponentiatedGradientAsInDyNet) {
  Pair pair;
  EGTrainer trainer(pair.model);
  pair.step(trainer);
  pair.expect(0.22294F, 0.77706F);
  pair.step(trainer);
  pair.expect(0.177466F, 0.822534F);
}

TEST(Rule, CyclicalRateAsInDyNet) {
  Pair pair;
  CyclicalSGDTrainer trainer(pair.model, 0.01F, 0.1F, 2, 0.9F);
  Pair other;
  EGTrainer exponentiated(other.model, 0.01F);
  exponentiated.enableCyclicalLR(0.01F, 0.1F, 2, 0.9F);
  for (const float rate : {0.01F, 0.01F, 0.0505F, 0.0829F, 0.042805F, 0.01F, 0.036572F}) {
    EXPECT_NEAR(trainer.learning_rate, rate, 1e-6);
    EXPECT_NEAR(exponentiated.learning_rate, rate, 1e-6);
    pair.step(trainer);
    other.step(exponentiated);
  }
}

TEST(Trainer, MomentumCarriesOnWithoutAGradientUntilARestart) {
  Pair pair;
  MomentumSGDTrainer trainer(pair.model, 0.1F);
  trainer.update();
  pair.expect(0.25F, 0.75F);
  pair.step(trainer);
  trainer.update();
  pair.expect(0.06F, 0.845F);
  trainer.restart(0.5F);
  trainer.update();
  pair.expect(0.06F, 0.845F);
  EXPECT_EQ(trainer.learning_rate, 0.5F);
}

TEST(Trainer, ARestartStopsClipUp) {
  Pair pair;
  ClipUpTrainer trainer(pair.model);
  pair.step(trainer);
  trainer.restart();
  trainer.update();
  const float step = 0.075F / std::hypot(1.F, 0.5F);
  pair.expect(0.25F - step, 0.75F + step / 2);
}

TEST(Trainer, GivesItsClippingFactorAndFoldsInTheDecay) {
  SmallModel small;
  SimpleSGDTrainer trainer(small.model);
  EXPECT_EQ(trainer.clip_gradients(), 1);
  small.bias.set_value({12, 16});
  small.bias.get_storage().accumulate_grad(*small.bias.values());
  EXPECT_FLOAT_EQ(trainer.clip_gradients(), 5.F / 20);
  EXPECT_EQ(trainer.clips, 1);
  EXPECT_THAT(as_vector(*small.bias.gradients()), testing::ElementsAre(12, 16));

  small.table.get_storage().decay(0.5F);
  const std::vector<float> before = small.weights();
  trainer.rescale_and_reset_weight_decay();
  EXPECT_EQ(small.table.current_weight_decay(), 1);
  EXPECT_EQ(small.weights(), before);
}

TEST(Trainer, KindsOfAveragePrintAndParse) {
  std::stringstream text;
  text << MovingAverage::Exponential << ' ' << MovingAverage::None << " Cumulative Mean";
  EXPECT_EQ(text.str(), "Exponential None Cumulative Mean");
  MovingAverage kind{};
  for (const auto wanted :
       {MovingAverage::Exponential, MovingAverage::None, MovingAverage::Cumulative}) {
    EXPECT_TRUE(text >> kind);
    EXPECT_EQ(kind, wanted);
  }
  EXPECT_FALSE(text >> kind);
}

TEST(Trainer, ExponentialAverage) {
  Pair pair;
  SimpleSGDTrainer trainer(pair.model);
  EXPECT_ERROR(trainer.swap_params_to_moving_average(), "no average");
  trainer.exponential_moving_average(0.5F, 2);
  for (int i = 0; i < 5; ++i) pair.step(trainer);
  trainer.swap_params_to_moving_average();
  pair.expect(-0.135714F, 0.942857F);
  trainer.swap_params_to_weights();
  pair.expect(-0.25F, 1);
  trainer.swap_params_to_moving_average(true, false);
  pair.expect(-0.11875F, 0.825F);
  pair.step(trainer);
  pair.expect(-0.35F, 1.05F);
}

TEST(Trainer, CumulativeAverage) {
  Pair pair;
  SimpleSGDTrainer trainer(pair.model);
  trainer.cumulative_moving_average();
  for (int i = 0; i < 3; ++i) pair.step(trainer);
  EXPECT_ERROR(trainer.cumulative_moving_average(), "before the first update");
  trainer.swap_params_to_moving_average(false);
  pair.expect(0.05F, 0.85F);
  trainer.swap_params_to_moving_average();
  pair.expect(0.05F, 0.85F);
  EXPECT_ERROR(trainer.update(), "not saved");
}

TEST(Trainer, TakesOnParametersAddedLater) {
  Pair pair;
  AdamTrainer trainer(pair.model);
  trainer.cumulative_moving_average();
  pair.step(trainer);
  pair.w = pair.model.add_parameters({2}, ParameterInitConst(0));
  pair.model.add_lookup_parameters(2, {2});
  pair.step(trainer);
  trainer.swap_params_to_moving_average();
  pair.expect(-0.001F, 0.001F);
}

TEST(Trainer, LeavesFrozenAndUnlistedParametersAlone) {
  SmallModel small(0.5F);
  SimpleSGDTrainer trainer(small.model);
  const std::vector<float> before = small.weights();
  small.add_gradient(0);
  small.matrix.set_updated(false);
  trainer.update({0, 1}, {});
  const std::vector<float> after = small.weights();
  for (size_t i = 0; i < before.size(); ++i) EXPECT_EQ(after[i] != before[i], i >= 47) << i;
  EXPECT_ERROR(trainer.update({}, {1}), "index 1", "1 tables");
}

std::string state_of(Trainer& trainer) {
  std::ostringstream out;
  trainer.save(out);
  return out.str();
}

TEST(Trainer, ABadGradientDropsTheStep) {
  SmallModel small(0.1F);
  AdamTrainer trainer(small.model);
  trainer.clipping_enabled = false;
  small.add_gradient(0);
  trainer.update();
  const std::vector<float> weights = small.weights();
  const std::string state = state_of(trainer);

  small.add_gradient(1);
  TensorTools::set_element(small.table.get_storage().grads[1], 2, NAN);
  EXPECT_ERROR(trainer.update(), "/e is NaN");
  small.add_gradient(1);
  TensorTools::set_element(*small.bias.gradients(), 0, -INFINITY);
  EXPECT_ERROR(trainer.update(), "/head/b is infinite");
  small.matrix.get_storage().gradient_fault = detail::GradientFault::kNanLoss;
  EXPECT_ERROR(trainer.update(), "/w", "loss");

  EXPECT_EQ(small.weights(), weights);
  EXPECT_EQ(state_of(trainer), state);
  EXPECT_THAT(small.gradients(), Each(0));
  trainer.update();
  EXPECT_EQ(trainer.updates, 2);
}

TEST(Trainer, ClipsAHugeFiniteGradient) {
  Pair pair;
  SimpleSGDTrainer trainer(pair.model);
  TensorTools::set_element(*pair.w.gradients(), 0, 1e30F);
  trainer.update();
  pair.expect(-0.25F, 0.75F);
  testing::internal::CaptureStderr();
  trainer.status();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "[lr=0.1 clips=1 updates=1] ");
}

struct SignTrainer : Trainer {
  explicit SignTrainer(ParameterCollection& collection) : Trainer(collection, 0.125F) {}
  void restart() override {}
  void update_rule(real /*gscale*/, const std::vector<Tensor*>& values) override {
    for (unsigned i = 0; i < values[0]->d.size(); ++i) {
      values[0]->v[i] -= std::copysign(learning_rate, values[1]->v[i]);
    }
  }
};

TEST(Trainer, CanBeSubclassed) {
  Pair pair;
  pair.model.set_weight_decay_lambda(0.5F);
  SignTrainer trainer(pair.model);
  pair.step(trainer);
  pair.expect(0.0625F, 0.4375F);
  EXPECT_THAT(as_vector(*pair.w.gradients()), Each(0));
}

TEST(Trainer, OneWithoutARuleSaysSoAndLeavesADecayedTableAsItWas) {
  struct Ruleless : Trainer {
    using Trainer::Trainer;
    void restart() override {}
  };
  ParameterCollection model;
  const LookupParameter e = model.add_lookup_parameters(2, {1}, ParameterInitConst(6));
  LookupParameterStorage& table = e.get_storage();
  table.accumulate_grad(1, table.values[0]);
  table.decay(0.5F);
  EXPECT_ERROR(Ruleless(model, 1).update(), "override update_rule");
  EXPECT_THAT(as_scale_vector(table.all_values, table.pending_decay), Each(3));
}

/// Uses DyNet's hooks and members: it doubles the rate for dense parameters, and notes the velocity
/// that each row has just after its step.
struct HookedMomentum : MomentumSGDTrainer {
  using MomentumSGDTrainer::MomentumSGDTrainer;
  void update_params(real gscale, size_t idx) override {
    learning_rate *= 2;
    MomentumSGDTrainer::update_params(gscale, idx);
    learning_rate /= 2;
  }
  void update_lookup_params(real gscale, size_t idx, size_t lidx) override {
    MomentumSGDTrainer::update_lookup_params(gscale, idx, lidx);
    velocities.push_back(as_scalar(vlp[idx].h[lidx]));
  }
  using MomentumSGDTrainer::update_lookup_params;

  std::vector<float> velocities;
};

TEST(Trainer, ASubclassOfABuiltInOneHasItsOverridesCalled) {
  Pair pair;
  const LookupParameter table = pair.model.add_lookup_parameters(3, {1});
  float gradient = 2;
  table.get_storage().accumulate_grad(1, {{1}, &gradient, nullptr, DeviceMempool::NONE});
  HookedMomentum trainer(pair.model, 0.125F);
  pair.step(trainer);
  pair.expect(0, 0.875F);
  EXPECT_THAT(trainer.velocities, testing::ElementsAre(-0.25F));
}

template <class T>
void expect_exact_resume() {
  SmallModel first;
  T original(first.model);
  original.learning_rate = 0.02F;
  original.exponential_moving_average(0.5F, 2);
  for (unsigned row = 0; row < 3; ++row) {
    first.add_gradient(row);
    original.update();
  }
  original.swap_params_to_moving_average();

  SmallModel second;
  second.model.copy_from(first.model);
  T resumed(second.model);
  std::istringstream in(state_of(original));
  resumed.populate(in);
  for (unsigned row = 0; row < 3; ++row) {
    first.add_gradient(row);
    second.matrix.get_storage().accumulate_grad(*first.matrix.gradients());
    second.bias.get_storage().accumulate_grad(*first.bias.gradients());
    second.table.get_storage().accumulate_grad(row, first.table.get_storage().grads[row]);
    original.update();
    resumed.update();
  }
  EXPECT_EQ(second.weights(), first.weights()) << typeid(T).name();
  EXPECT_EQ(state_of(resumed), state_of(original)) << typeid(T).name();
}

TEST(TrainerState, ResumesExactly) {
  expect_exact_resume<SimpleSGDTrainer>();
  expect_exact_resume<CyclicalSGDTrainer>();
  expect_exact_resume<MomentumSGDTrainer>();
  expect_exact_resume<AdagradTrainer>();
  expect_exact_resume<AdadeltaTrainer>();
  expect_exact_resume<RMSPropTrainer>();
  expect_exact_resume<AdamTrainer>();
  expect_exact_resume<AmsgradTrainer>();
  expect_exact_resume<AdamWTrainer>();
  expect_exact_resume<EGTrainer>();
}

/// Steps by the sum of all gradients so far, and leaves its first moment null.
struct SummingTrainer : Trainer {
  explicit SummingTrainer(ParameterCollection& collection) : Trainer(collection, 0.125F) {}
  void restart() override { zero_moments(); }
  Moments moments() override { return {Moment{}, Moment{&sums, &table_sums}}; }
  void update_rule(real /*gscale*/, const std::vector<Tensor*>& values) override {
    for (unsigned i = 0; i < values[0]->d.size(); ++i) {
      values[2]->v[i] += values[1]->v[i];
      values[0]->v[i] -= learning_rate * values[2]->v[i];
    }
  }

  std::vector<ShadowParameters> sums;
  std::vector<ShadowLookupParameters> table_sums;
};

TEST(TrainerState, HoldsAMomentThatFollowsANullOne) { expect_exact_resume<SummingTrainer>(); }

TEST(TrainerState, HoldsAMomentThatTablesLack) {
  struct DenseOnly : SummingTrainer {
    using SummingTrainer::SummingTrainer;
    Moments moments() override { return {Moment{&sums, nullptr}}; }
  };
  ParameterCollection model;
  ParameterStorage& weights = model.add_parameters({2}).get_storage();
  weights.accumulate_grad(weights.values);
  DenseOnly trained(model);
  trained.update();
  std::stringstream state;
  trained.save(state);
  DenseOnly resumed(model);
  resumed.populate(state);
  EXPECT_EQ(as_vector(resumed.sums[0].h), as_vector(trained.sums[0].h));
  resumed.restart();
  EXPECT_NE(as_vector(resumed.sums[0].h), as_vector(trained.sums[0].h));
}

TEST(TrainerState, LoadsUnderANewRate) {
  Pair pair;
  MomentumSGDTrainer first(pair.model, 0.1F);
  pair.step(first);
  std::stringstream state;
  first.save(state);
  MomentumSGDTrainer second(pair.model);
  second.populate(state, 0.5F);
  EXPECT_EQ(second.learning_rate, 0.5F);
  EXPECT_EQ(second.updates, 1);
}

TEST(TrainerState, AFailedPopulateChangesNothing) {
  SmallModel small;
  AdamTrainer trained(small.model, 0.5F);
  small.add_gradient(0);
  trained.update();
  const std::string saved = state_of(trained);
  const auto populate = [](Trainer& trainer, const std::string& bytes) {
    std::istringstream in(bytes);
    trainer.populate(in);
  };

  AdamTrainer fresh(small.model);
  const std::string before = state_of(fresh);
  for (size_t size = 0; size < saved.size(); ++size) {
    EXPECT_ERROR(populate(fresh, saved.substr(0, size)), "Trainer::populate");
  }
  EXPECT_EQ(state_of(fresh), before);

  for (size_t size = 0; size < saved.size(); ++size) {
    EXPECT_ERROR(populate(trained, saved.substr(0, size)), "Trainer::populate");
  }
  EXPECT_EQ(state_of(trained), saved);
  populate(trained, before);
  populate(fresh, before);
  EXPECT_EQ(state_of(trained), state_of(fresh));

  AmsgradTrainer other_kind(small.model);
  EXPECT_ERROR(populate(other_kind, saved), "AmsgradTrainer", "AdamTrainer");
  Pair pair;
  pair.model.add_parameters({1});
  AdamTrainer smaller_model(pair.model);
  EXPECT_ERROR(populate(smaller_model, saved), "3 items", "at most 2", "another model");
  pair.model.add_lookup_parameters(1, {1});
  AdamTrainer other_model(pair.model);
  EXPECT_ERROR(populate(other_model, saved), "35 numbers", "/_0", "{2}");
  EXPECT_ERROR(populate(fresh, "dynet_lite trainer 99\n"), "later dynet_lite", "upgrade");
}

// Each file is of Adam at the rate 0.01 with an average of beta 0.5, after 5 updates in which
// `trained` and row 1 of `table` had the gradient 1, and `frozen` was frozen. Under a steady
// gradient each step equals the rate only if the moments and the count of steps are right.
TEST(TrainerState, EveryReleasedVersionResumes) {
  for (const char* file : {"/trainer_v1.bin", "/trainer_v2.bin"}) {
    SCOPED_TRACE(file);
    ParameterCollection model;
    Parameter trained = model.add_parameters({1}, ParameterInitConst(-0.05F));
    Parameter frozen = model.add_parameters({1}, ParameterInitConst(0));
    LookupParameter table = model.add_lookup_parameters(2, {1}, ParameterInitConst(0));
    AdamTrainer trainer(model);
    std::ifstream in(std::string(TEST_DATA_DIR) + file, std::ios::binary);
    trainer.populate(in);
    EXPECT_EQ(trainer.updates, 5);

    float one = 1;
    const Tensor gradient({1}, &one, nullptr, DeviceMempool::NONE);
    trained.get_storage().accumulate_grad(gradient);
    frozen.get_storage().accumulate_grad(gradient);
    table.get_storage().accumulate_grad(1, gradient);
    trainer.update();
    EXPECT_NEAR(as_scalar(*trained.values()), -0.06, 1e-6);
    EXPECT_NEAR(as_scalar(*frozen.values()), -0.01, 1e-6);
    EXPECT_NEAR(as_scalar(table.values()->at(1)), -0.01, 1e-6);
    trainer.swap_params_to_moving_average();
    EXPECT_NEAR(as_scalar(*trained.values()), -0.01 * (1 + 4 + 12 + 32 + 80 + 192) / 63, 1e-6);
  }
}

}  // namespace
}  // namespace dynet
