#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include <gmock/gmock.h>

#include "evolution/fixtures.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet::test {
namespace {

using testing::Each;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Point = std::vector<float>;

Point difference(Point a, const Point& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

TEST(ESTrainer, ItsEstimateConvergesToTheBackpropGradient) {
  Network network;
  ComputationGraph cg;
  const Expression loss = sum_batches(network.loss(cg));
  cg.forward(loss);
  cg.backward(loss);
  const Point exact = gradient_of(network.model);

  for (const unsigned rank : {0, 1, 2}) {
    const auto error_with = [&](unsigned population) {
      network.model.reset_gradient();
      ESTrainer es(
          network.model,
          {.population = population, .sigma = 0.005F, .rank = rank, .shaping = raw_fitness});
      es.accumulate_gradient(loss_of(network));
      return std::sqrt(sphere(difference(gradient_of(network.model), exact)) / sphere(exact));
    };
    // The relative error of the estimate is about sqrt(weights / pairs).
    EXPECT_NEAR(error_with(512), 0.57, 0.3) << "rank " << rank;
    EXPECT_LT(error_with(65536), 0.07) << "rank " << rank;
  }
}

TEST(ESTrainer, ItsGradientIsTheWeightedSumOfTheMembers) {
  for (const ESOptions& options : std::vector<ESOptions>{
           {.population = 38, .sigma = 0.5F},
           {.population = 600, .sigma = 0.5F, .rank = 1},
           {.population = 300, .sigma = 0.5F, .rank = 3, .columns = {0.9, 0.8, 0.5}},
           {.population = 37, .sigma = 0.5F, .strategy = openai_es({.mirrored = false})},
           {.population = 38,
           .sigma = 0.5F,
           .sampler = std::make_shared<CachedGaussianSampling>()}}) {
    ParameterCollection model;
    model.add_parameters({33, 21});
    model.add_parameters({65});
    model.add_parameters({2, 3, 4});
    model.add_lookup_parameters(9, {2, 5});
    const Point center = weights_of(model);
    ESTrainer es(model, options);
    Point expected(center.size());
    const double count = options.population;
    for (const Candidate& candidate : es.ask()) {
      const size_t place = candidate.member * 7 % options.population;
      es.tell(candidate, place);
      const Point offset = difference(es.weights_of(candidate), center);
      for (size_t i = 0; i < offset.size(); ++i) {
        expected[i] += (place / (count - 1) - 0.5) * offset[i] / (count * 0.25);
      }
    }
    es.finish(Step::kAccumulate);
    EXPECT_THAT(gradient_of(model), Pointwise(FloatNear(1e-5F), expected));
  }
}

TEST(ESTrainer, LargeGradientsHaveTheSameBitsOnAnyNumberOfThreads) {
  for (const unsigned rank : {0, 2}) {
    ParameterCollection model;
    const Parameter w = model.add_parameters({201, 150});
    const auto gradient_on = [&](unsigned threads) {
      const ThreadCount count(threads);
      model.reset_gradient();
      ESTrainer es(model, {.population = rank > 0 ? 600U : 40U, .rank = rank, .seed = 3});
      es.accumulate_gradient(
          [&](ComputationGraph& cg) { return squared_norm(parameter(cg, w) * ones(cg, {150})); });
      return gradient_of(model);
    };
    EXPECT_EQ(gradient_on(1), gradient_on(3));
    EXPECT_GT(model.gradient_l2_norm(), 0);
  }
}

TEST(ESTrainer, MaximizeMirrorsMinimize) {
  Network down;
  Network up;
  AdamTrainer down_adam(down.model);
  AdamTrainer up_adam(up.model);
  const ESStats lowered = ESTrainer(down_adam, {.seed = 5}).minimize(loss_of(down));
  const ESStats raised =
      ESTrainer(up_adam, {.seed = 5}).maximize([&](auto& cg) { return -up.loss(cg); });
  EXPECT_EQ(weights_of(down.model), weights_of(up.model));
  EXPECT_EQ(raised.best, -lowered.best);
  EXPECT_LT(lowered.best, lowered.mean);
  EXPECT_LT(lowered.mean, lowered.worst);
}

TEST(ESTrainer, EvaluatingLeavesTheWeightsIdentical) {
  Network network;
  const Point before = weights_of(network.model);
  ESTrainer es(network.model, {.rank = 1});
  es.accumulate_gradient(loss_of(network));
  es.simulate(episodes_of(network), Step::kAccumulate);
  es.weights_of(es.ask()[3]);
  EXPECT_EQ(weights_of(network.model), before);
}

TEST(ESTrainer, ParametersOfOneShapeGetIndependentNoise) {
  ParameterCollection model;
  for (int i = 0; i < 2; ++i) model.add_parameters({64, 64}, ParameterInitConst(0));
  ESTrainer es(model, {.sigma = 1});
  const Point noise = es.weights_of(es.ask()[0]);
  EXPECT_NEAR(sphere(noise) / 8192, 1, 0.06);
  EXPECT_NEAR(std::inner_product(&noise[0], &noise[4096], &noise[4096], 0.0) / 4096, 0, 0.06);
}

TEST(ESTrainer, FollowsTheSetOfUpdatedParameters) {
  Network network;
  SimpleSGDTrainer sgd(network.model);
  ESTrainer es(sgd);
  es.minimize(loss_of(network));
  network.bias.set_updated(false);
  const Point bias = as_vector(*network.bias.values());
  const ESStats stats =
      es.minimize([&](ComputationGraph& cg) { return sum_elems(parameter(cg, network.bias)); });
  EXPECT_EQ(stats.best, stats.worst);
  es.minimize(loss_of(network));
  EXPECT_EQ(as_vector(*network.bias.values()), bias);
}

TEST(ESTrainer, MembersShareRandomNodesUnlessAskedNotTo) {
  for (const bool independent : {false, true}) {
    Network network;
    ESTrainer es(network.model, {.population = 8, .independent_noise = independent, .slice = 2});
    const auto noise = [](ComputationGraph& cg) { return random_normal(cg, {1}); };
    const ESStats batched = es.accumulate_gradient(noise);
    EXPECT_EQ(batched.best != batched.worst, independent);

    const ESStats simulated = es.simulate(
        [&](Rollout& rollout) {
          const MemberValues values = rollout.forward(noise(rollout.graph()));
          for (size_t i = 0; i < rollout.size(); ++i) rollout.reward(i) = values[i][0];
        },
        Step::kAccumulate);
    EXPECT_EQ(simulated.best != simulated.worst, independent);

    std::set<double> keyed;
    for (const Candidate& candidate : es.ask()) {
      keyed.insert(
          es.evaluate(candidate, [&](auto& cg) { return as_scalar(cg.forward(noise(cg))); }));
    }
    EXPECT_EQ(keyed.size() > 1, independent);
  }
}

TEST(ESTrainer, CountsMembersWhoseLossIsNaN) {
  ParameterCollection model;
  const Parameter x = model.add_parameters({1}, ParameterInitConst(0));
  SimpleSGDTrainer sgd(model);
  const ESStats stats = ESTrainer(sgd).minimize([&](auto& cg) { return sqrt(parameter(cg, x)); });
  EXPECT_EQ(stats.failed, 64);
  EXPECT_GT(stats.mean, 0);
  EXPECT_GT(weights_of(model)[0], 0);
}

TEST(ESTrainer, StopsWhenSigmaShrinksToNothing) {
  Network network;
  AdamTrainer adam(network.model);
  ESTrainer es(adam, {.schedule = linear_decay(2, 0)});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(es.minimize(loss_of(network)).stopped, "");
  const Point before = weights_of(network.model);
  EXPECT_THAT(es.minimize(loss_of(network)).stopped, HasSubstr("sigma has shrunk to 0"));
  EXPECT_TRUE(es.ask().empty());
  EXPECT_THAT(es.finish().stopped, HasSubstr("sigma has shrunk to 0"));
  EXPECT_EQ(weights_of(network.model), before);
}

TEST(ESTrainer, RejectsMisuseWithARemedy) {
  Network network;
  ParameterCollection& model = network.model;
  EXPECT_ERROR(ESTrainer(model, {.population = 7}), "population is 7", "even");
  EXPECT_ERROR(ESTrainer(model, {.population = 1}), "population is 1");
  EXPECT_ERROR(ESTrainer(model, {.sigma = 0}), "sigma is 0");
  EXPECT_ERROR(ESTrainer(model, {.slice = 3}), "slice is 3");
  EXPECT_ERROR(ESTrainer(model, {.rank = 1, .strategy = snes()}), "snes", "low rank");
  EXPECT_ERROR(ESTrainer(model, {.strategy = cma_es(), .shaping = z_scores}), "leave shaping");
  EXPECT_ERROR(ESTrainer(model).minimize(loss_of(network)), "needs a Trainer");
  EXPECT_ERROR(ESTrainer(model, {.strategy = snes()}).accumulate_gradient(loss_of(network)),
               "no gradient");
  EXPECT_ERROR(ESTrainer(model).finish(Step::kAccumulate), "call ask first");
  EXPECT_ERROR(ESTrainer(model, {.strategy = ars({.best_pairs = 65})}).ask(), "64 pairs");
  EXPECT_ERROR(ESTrainer(model).accumulate_gradient(
                   [&](ComputationGraph& cg) { return parameter(cg, network.bias); }),
               "{7}");
  ParameterCollection empty;
  EXPECT_ERROR(ESTrainer(empty).ask(), "no updated parameter");
}

TEST(ESTrainer, AnswersOnlyWhatAllMembersAgreeOn) {
  Network network;
  ESTrainer es(network.model, {.population = 4});
  const auto ask_around = [&](ComputationGraph& cg) {
    const Expression loss = sum_batches(network.loss(cg));
    EXPECT_ERROR(cg.forward(loss), "forward", "for each member");
    EXPECT_ERROR(cg.incremental_forward(loss), "for each member");
    EXPECT_ERROR(loss.value(), "for each member");
    EXPECT_ERROR(cg.backward(loss), "perturbed weights");
    EXPECT_ERROR(loss.gradient(), "gradient");
    const Expression common = const_parameter(cg, network.bias);
    EXPECT_EQ(as_vector(cg.forward(common)), as_vector(*network.bias.values()));
    return loss;
  };
  for (const bool immediate : {false, true}) {
    const auto objective = [&](ComputationGraph& cg) {
      cg.set_immediate_compute(immediate);
      return ask_around(cg);
    };
    const ESOptions options{.population = 4, .seed = 1};
    EXPECT_NEAR(ESTrainer(network.model, options).accumulate_gradient(objective).best,
                ESTrainer(network.model, options).accumulate_gradient(loss_of(network)).best, 1e-5);
  }
  es.simulate([&](Rollout& rollout) { ask_around(rollout.graph()); }, Step::kAccumulate);
}

TEST(ESTrainer, ADumpShowsNoValueOfJustOneMember) {
  Network network;
  const ScratchFolder folder;
  ESTrainer(network.model, {.population = 4}).accumulate_gradient([&](ComputationGraph& cg) {
    const Expression loss = sum_elems(parameter(cg, network.bias));
    cg.dump(folder.path("dump"), true, false, false);
    return loss;
  });
  std::ifstream file(folder.path("dump"));
  const std::string text(std::istreambuf_iterator<char>(file), {});
  EXPECT_NE(text.find("Value"), std::string::npos);
  EXPECT_EQ(text.find("Value"), text.rfind("Value")) << "only the stored weights have one";
}

TEST(ESTrainer, KeepsItsCollectionAndAStoredObjectiveAlive) {
  ParameterCollection model;
  auto head = std::make_unique<ParameterCollection>(model.add_subcollection());
  const Parameter x = head->add_parameters({2}, ParameterInitConst(1));
  ESTrainer es(*head, {.population = 16, .strategy = snes()});
  head.reset();
  const ESTrainer::Objective objective = [x](ComputationGraph& cg) {
    return squared_norm(parameter(cg, x));
  };
  es.minimize(objective);
  EXPECT_LT(sphere(weights_of(model)), 2);
}

TEST(ESTrainer, SaysWhenItsTrainerIsGone) {
  Network network;
  auto adam = std::make_unique<AdamTrainer>(network.model);
  ESTrainer es(*adam);
  adam.reset();
  EXPECT_ERROR(es.minimize(loss_of(network)), "Trainer", "is gone");
  EXPECT_EQ(es.accumulate_gradient(loss_of(network)).failed, 0);
}

TEST(ESTrainer, AnObjectiveMayClearItsGraph) {
  Network network;
  const ESOptions options{.population = 4, .seed = 1};
  const auto twice = [&](ComputationGraph& cg) {
    cg.set_immediate_compute(true);
    network(cg, ones(cg, {Network::kInputs}));
    cg.clear();
    return network.loss(cg);
  };
  EXPECT_NEAR(ESTrainer(network.model, options).accumulate_gradient(twice).best,
              ESTrainer(network.model, options).accumulate_gradient(loss_of(network)).best, 1e-5);
}

TEST(ESTrainer, TwoWithoutASeedDrawApart) {
  Network network;
  ESTrainer first(network.model);
  ESTrainer second(network.model);
  EXPECT_NE(first.weights_of(first.ask()[0]), second.weights_of(second.ask()[0]));
}

TEST(Hybrid, OneUpdateAppliesBothGradients) {
  ParameterCollection model;
  ParameterCollection evolved = model.add_subcollection();
  const Parameter scores = evolved.add_parameters({2}, ParameterInitFromVector({0.1F, 0}));
  const Parameter offset = model.add_parameters({1}, ParameterInitConst(0));
  const auto loss = [&](ComputationGraph& cg) {
    const Expression cost = input(cg, {2}, {1, 0});
    return dot_product(argmax(parameter(cg, scores), zero_gradient), cost) +
           square(parameter(cg, offset) - 2);
  };
  AdamTrainer adam(model, 0.05F);
  ESTrainer es(evolved, {.population = 16, .sigma = 0.1F});
  float last = 0;
  for (int step = 0; step < 150; ++step) {
    ComputationGraph cg;
    const Expression value = loss(cg);
    last = as_scalar(cg.forward(value));
    cg.backward(value);
    es.accumulate_gradient(loss);
    adam.update();
  }
  EXPECT_LT(last, 0.01);
}

TEST(AskAndTell, TakesResultsInAnyOrderFromAnyThread) {
  const auto train = [](bool threaded) {
    Network network;
    AdamTrainer adam(network.model);
    ESTrainer es(adam, {.population = 24, .seed = 2});
    const std::vector<Candidate> candidates = es.ask();
    const auto work = [&](size_t first, size_t stride) {
      for (size_t i = first; i < candidates.size(); i += stride) {
        const Candidate& candidate = candidates[threaded ? candidates.size() - 1 - i : i];
        es.tell(candidate, es.evaluate(candidate, [&](ComputationGraph& cg) {
          // The member's own weights decide the structure of its graph.
          Expression y = dropout(network.loss(cg), 0.1F);
          if (as_vector(parameter(cg, network.bias).value())[0] >
              as_vector(*network.bias.values())[0]) {
            y = y + squared_norm(parameter(cg, network.second));
          }
          return as_scalar(cg.forward(sum_batches(y)));
        }));
      }
    };
    std::vector<std::thread> threads;
    for (size_t i = 0; threaded && i < 3; ++i) threads.emplace_back(work, i, 3);
    for (std::thread& thread : threads) thread.join();
    if (!threaded) work(0, 1);
    EXPECT_EQ(es.finish().failed, 0);
    return weights_of(network.model);
  };
  EXPECT_EQ(train(true), train(false));
  EXPECT_NE(train(false), weights_of(Network().model));
}

TEST(AskAndTell, ReplicasStayInStepByKeysAndResultsAlone) {
  Network here;
  Network there;
  const ESOptions options{.population = 8, .strategy = cma_es(), .seed = 11};
  ESTrainer server(here.model, options);
  ESTrainer worker(there.model, options);
  for (int generation = 0; generation < 3; ++generation) {
    worker.ask();
    for (const Candidate& candidate : server.ask()) {
      const double value = sphere(worker.weights_of(candidate));
      server.tell(candidate, value);
      worker.tell(candidate, value);
    }
    server.finish();
    worker.finish();
  }
  EXPECT_EQ(weights_of(here.model), weights_of(there.model));
  EXPECT_LT(sphere(weights_of(here.model)), sphere(weights_of(Network().model)));
}

TEST(AskAndTell, AReplicaThatBuildsNoGraphDecaysAlikeWhenAllTie) {
  const auto after_a_tie = [](bool builds) {
    ParameterCollection model(0.5F);
    const Parameter x = model.add_parameters({1}, ParameterInitConst(1));
    SimpleSGDTrainer sgd(model);
    ESTrainer es(sgd, {.population = 2});
    const auto read = [&](ComputationGraph& cg) { return as_scalar(parameter(cg, x).value()); };
    for (const Candidate& candidate : es.ask()) {
      if (builds) es.evaluate(candidate, read);
      es.tell(candidate, 1);
    }
    es.finish();
    return weights_of(model)[0];
  };
  EXPECT_EQ(after_a_tie(true), 0.5F);
  EXPECT_EQ(after_a_tie(false), 0.5F);
}

TEST(AskAndTell, CountsLateMissingAndFailedResults) {
  Network network;
  SimpleSGDTrainer sgd(network.model);
  ESTrainer es(sgd, {.population = 6});
  const std::vector<Candidate> old = es.ask();
  EXPECT_TRUE(es.tell(old[0], 1));
  EXPECT_FALSE(es.tell(old[0], 9));
  es.tell(old[1], 3);
  es.tell(old[2], kNaN);
  es.tell(old[3], es.evaluate(old[3], [](auto&) -> double { throw std::runtime_error("crash"); }));
  EXPECT_EQ(es.ask().size(), 2);
  EXPECT_ERROR(es.ask(Goal::kMaximize), "other goal");
  EXPECT_ERROR(es.tell({0, 6}, 0), "no member 6");
  EXPECT_ERROR(es.tell({1, 0}, 0), "generation 1");
  const ESStats stats = es.finish();
  EXPECT_EQ(stats.mean, 2);
  EXPECT_EQ(stats.failed, 2);
  EXPECT_EQ(stats.missing, 2);
  EXPECT_EQ(stats.error, "crash");

  EXPECT_EQ(es.ask().size(), 6);
  EXPECT_FALSE(es.tell(old[4], 0));
  EXPECT_TRUE(es.weights_of(old[5]).empty());
  EXPECT_TRUE(std::isnan(es.evaluate(old[5], [](auto&) { return 0; })));
  const ESStats next = es.finish();
  EXPECT_EQ(next.late, 1);
  EXPECT_EQ(next.missing, 6);
}

TEST(AskAndTell, DropsAGenerationWhoseWeightsChange) {
  Network network;
  ESTrainer es(network.model, {.population = 4, .strategy = snes()});
  ParameterStorage& bias = network.bias.get_storage();
  const auto tell_all = [&] {
    for (const Candidate& candidate : es.ask()) es.tell(candidate, candidate.member);
  };

  tell_all();
  bias.set_value(Point(Network::kHidden, 1));
  const Point written = weights_of(network.model);
  EXPECT_ERROR(es.weights_of({0, 0}), "weights changed");
  EXPECT_ERROR(es.evaluate({0, 0}, [](auto&) { return 0; }), "weights changed");
  EXPECT_ERROR(es.finish(), "weights changed", "between generations");
  EXPECT_EQ(weights_of(network.model), written);

  tell_all();
  bias.device->fill(bias.values.v, 1, 5);
  EXPECT_ERROR(es.finish(), "weights changed");

  const Candidate old = es.ask()[0];
  bias.set_value(Point(Network::kHidden, 2));
  EXPECT_EQ(es.ask().size(), 4);
  EXPECT_FALSE(es.tell(old, 1));

  // Weights that are put back have not changed.
  bias.set_value(Point(Network::kHidden, 3));
  bias.set_value(Point(Network::kHidden, 2));
  tell_all();
  EXPECT_EQ(es.finish().late, 1);
}

TEST(AskAndTell, DropsAResultFromBeforeALoad) {
  Network network;
  ESTrainer es(network.model, {.population = 4});
  std::stringstream state;
  es.save(state);
  es.ask();
  es.finish(Step::kAccumulate);
  const Candidate later = es.ask()[0];
  es.populate(state);
  EXPECT_FALSE(es.tell(later, 1));
}

TEST(AskAndTell, APairWithOneResultTakesNoPart) {
  Network network;
  ESTrainer es(network.model, {.population = 4});
  for (const Candidate& candidate : es.ask()) {
    if (candidate.member < 3) es.tell(candidate, candidate.member == 2 ? 1 : 0);
  }
  es.finish(Step::kAccumulate);
  EXPECT_THAT(gradient_of(network.model), Each(0));
}

TEST(Simulation, GivesEachMemberItsOwnInputAndOutput) {
  ParameterCollection model;
  const Parameter w = model.add_parameters({1, 2});
  ESTrainer es(model, {.population = 10, .sigma = 1, .slice = 4});
  std::vector<Point> members;
  for (const Candidate& candidate : es.ask()) members.push_back(es.weights_of(candidate));

  std::atomic<size_t> seen = 0;
  const auto simulation = [&](Rollout& rollout) {
    const MemberInput own = rollout.input({2});
    const MemberInput shared = rollout.pair_input({1});
    const Expression product = parameter(rollout.graph(), w) * own.expression;
    const Expression y = product + shared.expression;
    for (int step = 0; step < 2; ++step) {
      for (size_t i = 0; i < rollout.size(); ++i) {
        own[i][0] = step;
        own[i][1] = i;
        if (i % 2 == 0) shared[i / 2][0] = 10 * i;
      }
      const MemberValues values = rollout.forward(y);
      for (size_t i = 0; i < rollout.size(); ++i) {
        const Point& weights = members[rollout.first() + i];
        const float expected = weights[0] * step + weights[1] * i;
        EXPECT_NEAR(values[i][0], expected + 10 * (i - i % 2), 1e-4);
        EXPECT_NEAR(rollout.values(product)[i][0], expected, 1e-4);
      }
    }
    seen += rollout.size();
  };
  es.simulate(simulation, Step::kAccumulate);
  EXPECT_EQ(seen, 10);
}

TEST(Simulation, LooksUpARowForEachMemberOrPair) {
  ParameterCollection model;
  const LookupParameter searched = model.add_lookup_parameters(3, {2});
  ParameterCollection data;
  const LookupParameter table =
      data.add_lookup_parameters(3, {2}, ParameterInitFromVector({0, 1, 10, 11, 20, 21}));
  ESTrainer es(model, {.population = 10, .slice = 6});
  std::vector<unsigned> rows = {2, 0, 1, 1, 0, 2, 2, 1, 0, 0};

  const auto simulation = [&](Rollout& rollout) {
    const unsigned* own = &rows[rollout.first()];
    const MemberValues values =
        rollout.forward(concatenate({rollout.lookup(table, own), rollout.pair_lookup(table, own)}));
    for (size_t i = 0; i < rollout.size(); ++i) {
      const float single = 10.F * own[i];
      const unsigned shared_row = own[i / 2];
      const float pair = 10.F * shared_row;
      EXPECT_EQ(Point(values[i], values[i] + 4), (Point{single, single + 1, pair, pair + 1}));
    }
  };
  EXPECT_EQ(es.simulate(simulation, Step::kAccumulate).failed, 0U);

  rows[9] = 3;
  EXPECT_THAT(es.simulate(simulation, Step::kAccumulate).error, HasSubstr("3 is out of range"));
  const auto of_searched = [&](Rollout& rollout) { rollout.lookup(searched, rows.data()); };
  EXPECT_ERROR(es.simulate(of_searched, Step::kAccumulate), "is being searched");
}

TEST(Simulation, EachMemberMultipliesWhatItsPairSharesByItsOwnWeights) {
  constexpr unsigned kRows = 5, kColumns = 3, kBias = kRows * kColumns;
  const Point numbers = {1, -2, 3, 0.5F, 4, -1, -3, 2, 0.25F};
  const unsigned rows[] = {2, 0, 1, 0, 2};
  ParameterCollection data;
  const LookupParameter table =
      data.add_lookup_parameters(3, {kColumns}, ParameterInitFromVector(numbers));
  ParameterCollection model;
  const Parameter w = model.add_parameters({kRows, kColumns});
  const Parameter b = model.add_parameters({kRows});
  for (const unsigned rank : {0, 1}) {
    ESTrainer es(model, {.population = 10, .sigma = 1, .rank = rank, .slice = 8});
    std::vector<Point> members;
    for (const Candidate& candidate : es.ask()) members.push_back(es.weights_of(candidate));

    const auto simulation = [&](Rollout& rollout) {
      const unsigned* own = rows + rollout.first() / 2;
      const MemberInput given = rollout.pair_input({kColumns});
      for (size_t pair = 0; pair < rollout.size() / 2; ++pair)
        std::copy_n(&numbers[own[pair] * kColumns], kColumns, given[pair]);
      const Expression weights = parameter(rollout.graph(), w);
      const Expression bias = parameter(rollout.graph(), b);
      std::vector<Expression> products;
      for (const Expression& x : {given.expression, rollout.pair_lookup(table, own)})
        products.insert(products.end(), {weights * x, affine_transform({bias, weights, x})});

      const MemberValues values = rollout.forward(concatenate(products));
      for (size_t i = 0; i < rollout.size(); ++i) {
        const Point& member = members[rollout.first() + i];
        for (unsigned j = 0; j < 4 * kRows; ++j) {
          float wanted = j / kRows % 2 == 1 ? member[kBias + j % kRows] : 0;
          for (unsigned k = 0; k < kColumns; ++k)
            wanted += member[k * kRows + j % kRows] * numbers[own[i / 2] * kColumns + k];
          EXPECT_NEAR(values[i][j], wanted, 1e-4) << rank << ' ' << i << ' ' << j;
        }
      }
    };
    EXPECT_EQ(es.simulate(simulation, Step::kAccumulate).error, "");
  }
}

TEST(ESTrainer, AThrowLeavesNoGenerationOpen) {
  Network network;
  AdamTrainer adam(network.model);
  ESTrainer es(adam, {.population = 4});
  EXPECT_ERROR(es.simulate([](Rollout&) { throw std::runtime_error("a bug"); }), "a bug");
  EXPECT_EQ(es.ask(Goal::kMinimize).size(), 4U);
  EXPECT_ERROR(es.maximize([](auto&) -> Expression { throw std::runtime_error("a bug"); }),
               "a bug");
  EXPECT_FALSE(es.tell({0, 0}, 1));
  EXPECT_EQ(es.ask(Goal::kMinimize).size(), 4U);
}

TEST(RankedFitness, OrdersALargePopulationAsAStableSortDoes) {
  std::mt19937 random(1);
  std::vector<double> fitness(5000);
  for (double& value : fitness) value = std::normal_distribution<>()(random);
  for (size_t i = 0; i < fitness.size(); i += 3) fitness[i] = std::round(fitness[i]);
  fitness[1] = std::numeric_limits<double>::lowest();
  std::vector<unsigned> expected(fitness.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, std::greater(), [&](unsigned i) { return fitness[i]; });
  RankedFitness ranked;
  ranked.assign(fitness);
  EXPECT_EQ(std::vector(ranked.order().begin(), ranked.order().end()), expected);

  fitness[2] = std::nan("");
  ranked.assign(fitness);
  EXPECT_EQ(ranked.fitness(2), fitness[1]);
}

TEST(Simulation, ASliceThatThrowsFails) {
  Network network;
  AdamTrainer adam(network.model);
  ESTrainer es(adam, {.population = 10, .slice = 4});
  const ESStats stats = es.simulate([&](Rollout& rollout) {
    episodes_of(network)(rollout);
    if (rollout.first() == 4) throw std::runtime_error("the simulator crashed");
  });
  EXPECT_EQ(stats.failed, 4);
  EXPECT_EQ(stats.error, "the simulator crashed");
  EXPECT_ERROR(es.simulate([](Rollout&) { throw std::runtime_error("a bug"); }), "a bug");
  EXPECT_EQ(es.generation(), 1);
}

TEST(Simulation, RefusesMisuseAndLearnsNothingFromIt) {
  Network network;
  ESTrainer es(network.model, {.population = 4, .slice = 2});
  const auto simulate = [&](const ESTrainer::Simulation& simulation) {
    es.simulate(simulation, Step::kAccumulate);
  };
  EXPECT_ERROR(simulate([](Rollout& rollout) { rollout.reward(2) = 1; }), "no member 2");
  EXPECT_ERROR(simulate([&](Rollout& rollout) {
                 rollout.reward(0) = 1;
                 network.bias.get_storage().mark_weights_changed();
               }),
               "weights changed");
  EXPECT_ERROR(simulate([](Rollout& rollout) {
                 const unsigned size = 1 + rollout.first();
                 rollout.forward(rollout.normalized_input({size}).expression);
               }),
               "keep to one size");
  EXPECT_EQ(es.normalizer().count(), 0);
  EXPECT_EQ(es.generation(), 0);
  EXPECT_THAT(gradient_of(network.model), Each(0));
}

TEST(Simulation, NormalisesByWhatRunningMembersSawEarlier) {
  Network network;
  ESTrainer es(network.model, {.population = 4, .slice = 2});
  Point seen(4);
  const auto simulation = [&](Rollout& rollout) {
    const MemberInput x = rollout.normalized_input({1});
    x[0][0] = 1 + 2 * rollout.first();
    x[1][0] = 1000;
    rollout.finish(1);
    seen[rollout.first()] = rollout.forward(x.expression)[0][0];
  };
  es.simulate(simulation, Step::kAccumulate);
  EXPECT_EQ(seen, Point({1, 0, 5, 0}));
  es.simulate(simulation, Step::kAccumulate);
  EXPECT_EQ(seen, Point({-1, 0, 1, 0}));
  EXPECT_EQ(es.normalizer().count(), 4);
  EXPECT_DOUBLE_EQ(es.normalizer().variance(0), 4);
}

/// The columns of a matrix that a candidate changes, given that it is the only parameter and is 0.
std::set<size_t> perturbed_columns(const ESTrainer& es, const Candidate& candidate, size_t rows) {
  const Point weights = es.weights_of(candidate);
  std::set<size_t> columns;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) columns.insert(i / rows);
  }
  return columns;
}

TEST(PerturbedColumns, AreNestedSetsThatGraphsSeeToo) {
  for (const unsigned rank : {0, 2}) {
    ParameterCollection model;
    const Parameter w = model.add_parameters({9, 16}, ParameterInitConst(0));
    ESTrainer es(model, {.population = 60, .sigma = 1, .rank = rank, .columns = {0.5, 0.5, 0.5}});
    Point weights(16, 1);
    weights[4] = weights[5] = 0;
    es.set_column_weights(w.get_storage(), weights);
    const auto used_columns = [&](ComputationGraph& cg) {
      return sum_elems(min(1e30F * sum_dim(abs(parameter(cg, w)), {0}), ones(cg, {16})));
    };

    std::set<size_t> of_run;
    for (int generation = 0; generation < 12; ++generation) {
      std::set<size_t> of_generation;
      for (const Candidate& candidate : es.ask()) {
        const std::set<size_t> columns = perturbed_columns(es, candidate, 9);
        ASSERT_EQ(columns.size(), 2);
        of_generation.insert(columns.begin(), columns.end());
      }
      EXPECT_EQ(of_generation.size(), 4);
      of_run.merge(of_generation);
      EXPECT_EQ(es.accumulate_gradient(used_columns).mean, 2);
    }
    EXPECT_EQ(of_run.size(), 8);
    EXPECT_FALSE(of_run.contains(4) || of_run.contains(5));
  }
}

}  // namespace
}  // namespace dynet::test
