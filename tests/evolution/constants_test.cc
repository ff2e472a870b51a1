// Weights that graphs read only as constants are neither perturbed nor moved.

#include <functional>
#include <sstream>

#include <gmock/gmock.h>

#include "evolution/fixtures.h"

namespace dynet::test {
namespace {

using Point = std::vector<float>;
using Driver = std::function<void(ESTrainer&, const ESTrainer::Objective&)>;

std::vector<Driver> all_drivers() {
  const auto minimize = [](ESTrainer& es, const ESTrainer::Objective& loss) { es.minimize(loss); };
  const auto simulate = [](ESTrainer& es, const ESTrainer::Objective& loss) {
    es.simulate([&](Rollout& rollout) {
      const MemberValues values = rollout.forward(loss(rollout.graph()));
      for (size_t i = 0; i < rollout.size(); ++i) rollout.reward(i) = -values[i][0];
    });
  };
  const auto ask_and_tell = [](ESTrainer& es, const ESTrainer::Objective& loss) {
    const auto value = [&](ComputationGraph& cg) { return as_scalar(cg.forward(loss(cg))); };
    for (const Candidate& candidate : es.ask()) es.tell(candidate, es.evaluate(candidate, value));
    es.finish();
  };
  return {minimize, simulate, ask_and_tell};
}

struct PartlyPretrained {
  Expression distance_to(const Expression& target) const {
    return squared_distance(parameter(*target.pg, head), target);
  }
  Point row(unsigned index) const { return as_vector(table.get_storage().values[index]); }

  const Point start{1, 1, 1};
  ParameterCollection model;
  Parameter pretrained = model.add_parameters({3}, ParameterInitConst(1));
  Parameter head = model.add_parameters({3}, ParameterInitConst(0));
  LookupParameter table = model.add_lookup_parameters(4, {3}, ParameterInitConst(1));
  AdamTrainer adam{model, 0.05F};
};

TEST_P(EachStrategy, LeavesConstantsAsTheyAre) {
  for (const Driver& drive : all_drivers()) {
    PartlyPretrained net;
    ESTrainer es(net.adam, options());
    for (unsigned generation = 0; generation < 6; ++generation) {
      drive(es, [&](ComputationGraph& cg) {
        const Expression row = const_lookup(cg, net.table, generation % 2);
        EXPECT_EQ(as_vector(row.value()), net.start);
        // Some generations do not read it at all.
        return net.distance_to(generation % 3 == 0 ? const_parameter(cg, net.pretrained) : row);
      });
    }
    EXPECT_EQ(as_vector(*net.pretrained.values()), net.start);
    EXPECT_THAT(as_vector(net.table.get_storage().all_values), testing::Each(1));
    const Point head = as_vector(*net.head.values());
    EXPECT_LT(sphere({head[0] - 1, head[1] - 1, head[2] - 1}), 3);

    const Point member = es.weights_of(es.ask()[0]);
    EXPECT_EQ(Point(member.begin(), member.begin() + 3), net.start);
  }
}

TEST(Constants, KeepTheirVersionWhileTheWeightsThatMoveGetANewOne) {
  PartlyPretrained net;
  const uint64_t constant = net.pretrained.get_storage().version();
  const uint64_t moving = net.head.get_storage().version();
  ESTrainer(net.model, {.population = 8, .strategy = snes()}).minimize([&](ComputationGraph& cg) {
    return net.distance_to(const_parameter(cg, net.pretrained));
  });
  EXPECT_EQ(net.pretrained.get_storage().version(), constant);
  EXPECT_GT(net.head.get_storage().version(), moving);
}

TEST_P(EachStrategy, MovesOnlyTheLookedUpRowsOfATableWithConstantOnes) {
  for (const Driver& drive : all_drivers()) {
    PartlyPretrained net;
    ESTrainer es(net.adam, options());
    for (int generation = 0; generation < 2; ++generation) {
      drive(es, [&](ComputationGraph& cg) {
        return net.distance_to(lookup(cg, net.table, 2U) + const_lookup(cg, net.table, 1U));
      });
    }
    for (const unsigned row : {0, 1, 3}) EXPECT_EQ(net.row(row), net.start);
    EXPECT_NE(net.row(2), net.start);
  }
}

TEST_P(EachStrategy, LeavesAParameterThatIsFrozenDuringAGeneration) {
  PartlyPretrained net;
  ESTrainer es(net.adam, options());
  for (const Candidate& candidate : es.ask()) es.tell(candidate, candidate.member);
  net.pretrained.set_updated(false);
  es.finish();
  EXPECT_EQ(as_vector(*net.pretrained.values()), net.start);
  EXPECT_FALSE(net.pretrained.get_storage().has_grad());
}

TEST(Constants, TakeNoMomentumStepAndNoDecay) {
  PartlyPretrained net;
  net.model.set_weight_decay_lambda(0.01F);
  ClipUpTrainer clip_up(net.model);
  for (Trainer* trainer : std::initializer_list<Trainer*>{&net.adam, &clip_up}) {
    ESTrainer es(*trainer, {.population = 8});
    es.minimize([&](auto& cg) { return net.distance_to(parameter(cg, net.pretrained)); });
    const Point trained = as_vector(*net.pretrained.values());
    es.minimize([&](auto& cg) { return net.distance_to(const_parameter(cg, net.pretrained)); });
    EXPECT_NE(trained, net.start);
    EXPECT_EQ(as_vector(*net.pretrained.values()), trained);
  }
}

TEST(Constants, GetNoGradientUntilTheyAreReadAsParameters) {
  PartlyPretrained net;
  const ESOptions options{.population = 8, .rank = 1};
  ESTrainer es(net.model, options);
  es.accumulate_gradient([&](ComputationGraph& cg) {
    return net.distance_to(const_parameter(cg, net.pretrained) + const_lookup(cg, net.table, 0U));
  });

  std::stringstream state;
  es.save(state);
  ESTrainer resumed(net.model, options);
  resumed.populate(state);
  resumed.accumulate_gradient([&](ComputationGraph& cg) { return net.distance_to(ones(cg, {3})); });
  EXPECT_FALSE(net.pretrained.get_storage().has_grad());
  EXPECT_FALSE(net.table.get_storage().has_grad());

  resumed.accumulate_gradient([&](ComputationGraph& cg) {
    return net.distance_to(const_parameter(cg, net.pretrained) + parameter(cg, net.pretrained));
  });
  EXPECT_GT(sphere(as_vector(*net.pretrained.gradients())), 0);
}

}  // namespace
}  // namespace dynet::test
