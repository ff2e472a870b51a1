#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <numeric>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet_lite/evolution/strategies/cma_rules.h"
#include "dynet_lite/train/checkpoint.h"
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

Point shaped(const FitnessShaping& shaping, const std::vector<double>& fitness) {
  RankedFitness results;
  results.assign(fitness);
  Point utilities;
  results.shape(shaping, utilities);
  return utilities;
}

auto near(const Point& expected) { return Pointwise(FloatNear(1e-6F), expected); }

TEST(Shaping, TiesShareARank) {
  EXPECT_THAT(shaped(centered_ranks, {0, 0, 0, 1}), near({-1.F / 6, -1.F / 6, -1.F / 6, 0.5F}));
}

TEST(Shaping, FollowsItsFormula) {
  EXPECT_THAT(shaped(centered_ranks, {5, -1, 100}), near({0, -0.5F, 0.5F}));
  EXPECT_THAT(shaped(raw_fitness, {1, 2, 6}), near({-2, -1, 3}));
  EXPECT_THAT(shaped(z_scores, {1, 5}), near({-1, 1}));
  const float best = std::log(3.F) / std::log(4.5F);
  EXPECT_THAT(shaped(log_ranks, {1, 4, 2, 3}), near({-0.25F, best - 0.25F, -0.25F, 0.75F - best}));
}

TEST(Shaping, AFailureRanksWorstAndStaysFinite) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(shaped(centered_ranks, {kNaN, -1e30, 2}), near({-0.5F, 0, 0.5F}));
  EXPECT_THAT(shaped(centered_ranks, {infinity, 1, 2}), near({-0.5F, 0, 0.5F}));
  EXPECT_THAT(shaped(raw_fitness, {kNaN, 1, 4}), Pointwise(FloatNear(1e-5F), {-1.F, -1.F, 2.F}));
}

TEST(Schedules, FollowTheirFormulas) {
  EXPECT_FLOAT_EQ(exponential_decay(0.5F, 0.1F)(2, 3), 0.25F);
  EXPECT_FLOAT_EQ(exponential_decay(0.5F, 0.1F)(2, 30), 0.1F);
  EXPECT_FLOAT_EQ(linear_decay(4, 1)(3, 1), 2.5F);
  EXPECT_FLOAT_EQ(linear_decay(4, 1)(3, 9), 1);
}

INSTANTIATE_TEST_SUITE_P(, EachStrategy, testing::ValuesIn(all_strategies()),
                         testing::PrintToStringParamName());

TEST_P(EachStrategy, LowersTheLossOfAGraph) {
  Network network;
  AdamTrainer adam(network.model, 0.03F);
  ESTrainer es(adam, options());
  const double first = es.minimize(loss_of(network)).mean;
  for (int i = 0; i < 60; ++i) es.minimize(loss_of(network));
  ComputationGraph cg;
  EXPECT_LT(as_scalar(cg.forward(sum_batches(network.loss(cg)))), first / 10);
}

TEST_P(EachStrategy, EqualFitnessesChangeNothing) {
  Network network;
  const Point before = weights_of(network.model);
  SimpleSGDTrainer sgd(network.model);
  ESTrainer es(sgd, options());
  for (const double value : {0.1, kNaN}) {
    for (const Candidate& candidate : es.ask()) es.tell(candidate, value);
    es.finish();
    EXPECT_EQ(weights_of(network.model), before);
  }
}

TEST_P(EachStrategy, LearnsDespiteFailedAndMissingMembers) {
  Network network;
  const double first = sphere(weights_of(network.model));
  AdamTrainer adam(network.model, 0.02F);
  ESTrainer es(adam, options(32));
  for (unsigned generation = 0; generation < 60; ++generation) {
    for (const Candidate& candidate : es.ask()) {
      const unsigned fate = (candidate.member + generation) % 16;
      if (fate > 0) es.tell(candidate, fate == 5 ? kNaN : sphere(es.weights_of(candidate)));
    }
    const ESStats stats = es.finish();
    ASSERT_EQ(stats.failed, 2);
    ASSERT_EQ(stats.missing, 2);
  }
  EXPECT_LT(sphere(weights_of(network.model)), first / 3);
}

TEST_P(EachStrategy, ACandidateHasOneValueEveryWay) {
  Network network;
  SimpleSGDTrainer sgd(network.model, 0.01F);
  ESTrainer es(sgd, options());
  for (int i = 0; i < 3; ++i) es.minimize(loss_of(network));

  double mean = 0;
  for (const Candidate& candidate : es.ask()) {
    Network copy;
    const Point weights = es.weights_of(candidate);
    const float* next = weights.data();
    for (const auto& storage : copy.model.get_storage().all_params) {
      TensorTools::set_elements(storage->whole_values(), {next, next + storage->size()});
      next += storage->size();
    }
    ComputationGraph plain;
    const double expected = as_scalar(plain.forward(sum_batches(copy.loss(plain))));
    const double keyed = es.evaluate(candidate, [&](ComputationGraph& cg) {
      return as_scalar(cg.forward(sum_batches(network.loss(cg))));
    });
    EXPECT_NEAR(keyed, expected, 1e-4);
    mean += expected / 16;
  }
  EXPECT_NEAR(es.minimize(loss_of(network)).mean, mean, 1e-4);
}

/// A search that uses all the state there is.
struct Session {
  explicit Session(const ESOptions& options) : es(adam, options) {}

  void run(int generations) {
    for (int i = 0; i < generations; ++i) {
      if (es.options().strategy()->traits().extra_noise > 0) {
        ComputationGraph cg;
        const Expression guide = sum_batches(network.loss(cg));
        cg.forward(guide);
        cg.backward(guide);
      }
      es.simulate(episodes_of(network));
    }
  }

  Checkpoint checkpoint() {
    return Checkpoint().add("model", network.model).add("adam", adam).add("es", es);
  }

  Network network;
  AdamTrainer adam{network.model, 0.01F};
  ESTrainer es;
};

TEST_P(EachStrategy, ResumesFromACheckpointToTheBit) {
  ESOptions settings = options();
  settings.schedule = exponential_decay(0.9F);
  const ScratchFolder folder;
  Session whole(settings);
  whole.run(5);
  whole.checkpoint().save(folder.path("run"));
  const uint64_t observed = whole.es.normalizer().count();
  whole.run(5);

  settings.seed = 0;
  Session resumed(settings);
  resumed.checkpoint().load(folder.path("run"));
  EXPECT_EQ(resumed.es.generation(), 5);
  EXPECT_GT(observed, 0);
  EXPECT_EQ(resumed.es.normalizer().count(), observed);
  resumed.run(5);
  EXPECT_EQ(weights_of(resumed.network.model), weights_of(whole.network.model));
}

TEST_P(EachStrategy, HasTheSameBitsOnAnyNumberOfThreads) {
  const auto train = [](unsigned threads) {
    const ThreadCount count(threads);
    ESOptions settings = options(512);
    settings.slice = 100;
    Session session(settings);
    session.run(2);
    session.es.minimize(loss_of(session.network));
    return weights_of(session.network.model);
  };
  EXPECT_EQ(train(1), train(3));
}

TEST(SavedState, ABadOneIsRefusedAndChangesNothing) {
  const ESOptions options{.population = 8, .strategy = sep_cma_es(), .seed = 1};
  Session source(options);
  source.run(3);
  std::stringstream saved;
  source.es.save(saved);
  const auto load = [](ESTrainer& es, const std::string& bytes) {
    std::istringstream in(bytes);
    es.populate(in);
  };

  Session target(options);
  Session untouched(options);
  target.run(1);
  EXPECT_ERROR(load(target.es, saved.str().substr(0, saved.str().size() - 1)), "cut short");
  EXPECT_ERROR(load(target.es, "some other file"), "not the state of an ESTrainer");
  target.run(1);
  untouched.run(2);
  EXPECT_EQ(weights_of(target.network.model), weights_of(untouched.network.model));

  Session other({.population = 8, .strategy = snes()});
  EXPECT_ERROR(load(other.es, saved.str()), "sep_cma_es", "snes");
  target.network.bias.set_updated(false);
  EXPECT_ERROR(load(target.es, saved.str()), "83 weights", "76");
}

TEST(SavedState, EveryVersionStillLoadsAndResumes) {
  std::vector<Point> resumed;
  for (const std::string name : {"/es_state_v1.bin", "/es_state_v2.bin"}) {
    Session session({.population = 8, .strategy = sep_cma_es()});
    std::ifstream in(TEST_DATA_DIR + name, std::ios::binary);
    session.es.populate(in);
    EXPECT_EQ(session.es.generation(), 3);
    EXPECT_EQ(session.es.options().seed, 1);
    EXPECT_EQ(session.es.normalizer().count(), 3 * 30);
    const ESStats stats = session.es.simulate(episodes_of(session.network));
    EXPECT_EQ(stats.generation, 3);
    // The largest of the scales in the file, times the default sigma.
    EXPECT_NEAR(stats.sigma, 0.02 * 0.956662, 1e-7);
    resumed.push_back(weights_of(session.network.model));
  }
  EXPECT_EQ(resumed[0], resumed[1]) << "both files hold one state";
  EXPECT_NE(resumed[0], weights_of(Network().model));
}

TEST(SavedState, ASmallerPopulationResumesWithNewNoise) {
  ParameterCollection model;
  model.add_parameters({3}, ParameterInitConst(0));
  std::set<Point> members;
  std::stringstream state;
  for (const unsigned population : {8, 4}) {
    ESTrainer es(model, {.population = population, .seed = 1});
    if (population == 4) es.populate(state);
    for (int generation = 0; generation < 3; ++generation) {
      for (const Candidate& candidate : es.ask()) members.insert(es.weights_of(candidate));
      es.finish(Step::kAccumulate);
    }
    es.save(state);
  }
  EXPECT_EQ(members.size(), 3 * (8 + 4));
}

TEST(SavedState, ANormalizerKeepsItsOwnIfOneIsCutShort) {
  ObservationNormalizer source;
  source.observe({1, 2});
  std::ostringstream out;
  StateArchive writer(out);
  source.transfer_state(writer);

  ObservationNormalizer target;
  target.observe({5});
  std::istringstream in(out.str().substr(0, out.str().size() - 1));
  StateArchive reader(in);
  EXPECT_ERROR(target.transfer_state(reader), "cut short");
  EXPECT_EQ(target.mean(), std::vector<double>{5});
}

TEST(SavedState, ANormalizerTakesMemoryOnlyForNumbersThatArrive) {
  const auto load = [](uint64_t size, uint64_t means, const char* error) {
    std::ostringstream out;
    StateArchive writer(out);
    uint64_t count = 1;
    writer(size, count, means);
    std::istringstream in(out.str());
    StateArchive reader(in);
    ObservationNormalizer target;
    EXPECT_ERROR(target.transfer_in_place(reader), error);
    EXPECT_LT(target.mean().capacity(), 1 << 16);
  };
  load(1 << 24, 1 << 24, "cut short");
  load(2, 1 << 24, "damaged");
  load(1 << 24, 0, "damaged");
  load(1 << 25, 1 << 25, "damaged");
}

TEST(SavedState, ANormalizerOfManyNumbersReplacesAnother) {
  Point observation(10000);
  std::iota(observation.begin(), observation.end(), 0.F);
  ObservationNormalizer source;
  source.observe(observation);
  source.observe(Point(observation.size(), 0));
  std::ostringstream out;
  StateArchive writer(out);
  source.transfer_state(writer);

  ObservationNormalizer target;
  target.observe(Point(20000, 1));
  std::istringstream in(out.str());
  StateArchive reader(in);
  target.transfer_state(reader);
  EXPECT_EQ(target.count(), 2);
  ASSERT_EQ(target.mean().size(), observation.size());
  for (size_t i = 0; i < observation.size(); ++i) {
    ASSERT_EQ(target.mean()[i], i / 2.0);
    ASSERT_EQ(target.variance(i), i * i / 4.0);
  }
}

double ellipsoid(const Point& x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += std::pow(1e6, i / (x.size() - 1.0)) * x[i] * x[i];
  return sum;
}

double rosenbrock(const Point& x) {
  double sum = 0;
  for (size_t i = 1; i < x.size(); ++i) {
    sum += 100 * std::pow(x[i] - std::pow(x[i - 1], 2), 2) + std::pow(1 - x[i - 1], 2);
  }
  return sum;
}

TEST(FunctionSearch, RestartsEscapeALocalMinimum) {
  // Two valleys, of which only the left one reaches 0.
  const auto valleys = [](const Point& x) {
    return std::min(std::pow(x[0] + 1.0, 2), std::pow(x[0] - 1.0, 2) + 0.01) + x[1] * x[1];
  };
  const auto solved = [&](unsigned restarts) {
    unsigned count = 0;
    for (uint64_t seed = 1; seed <= 12; ++seed) {
      const ESOptions options{.population = 0, .sigma = 0.3F, .strategy = cma_es(), .seed = seed};
      count += minimize_function(valleys, {0, 0}, options, {.target = 1e-8, .restarts = restarts})
                   .value <= 1e-8;
    }
    return count;
  };
  EXPECT_LT(solved(0), 12);
  EXPECT_EQ(solved(20), 12);
}

TEST(FunctionSearch, ReachesTheOptimumOfStandardFunctions) {
  const auto best = [](const StrategyFactory& strategy, double (*function)(const Point&),
                       size_t evaluations) {
    const FunctionSearchResult result = minimize_function(
        function, Point(20, 0.5F), {.population = 0, .sigma = 0.5F, .strategy = strategy},
        {.target = 1e-8, .max_evaluations = evaluations});
    EXPECT_EQ(function(result.x), result.value);
    return result.value;
  };
  EXPECT_LE(best(snes(), sphere, 5000), 1e-8);
  EXPECT_LE(best(snes(), ellipsoid, 7000), 1e-8);
  EXPECT_LE(best(sep_cma_es(), sphere, 3000), 1e-8);
  EXPECT_LE(best(sep_cma_es(), ellipsoid, 6500), 1e-8);
  EXPECT_LE(best(cma_es(), sphere, 3000), 1e-8);
  EXPECT_LE(best(cma_es(), ellipsoid, 15000), 1e-8);
  EXPECT_LE(best(cma_es(), rosenbrock, 20000), 1e-8);
}

TEST(FunctionSearch, StopsCleanlyAndSaysWhy) {
  const auto search = [](const StrategyFactory& strategy, auto function) {
    return minimize_function(function, {1, 2}, {.population = 0, .sigma = 1, .strategy = strategy});
  };
  for (const StrategyFactory& strategy : {snes(), sep_cma_es(), cma_es()}) {
    const FunctionSearchResult result = search(strategy, sphere);
    EXPECT_THAT(result.stopped, HasSubstr("below min_sigma"));
    EXPECT_LT(result.value, 1e-20);
    const auto far = [](const Point& x) { return sphere({x[0] - 100, x[1] - 100}); };
    EXPECT_THAT(search(strategy, far).stopped, HasSubstr("too small to change any weight"));
  }
  EXPECT_THAT(search(cma_es(), [](const Point& x) { return x[0]; }).stopped, HasSubstr("diverged"));
  EXPECT_THAT(search(cma_es(), [](const Point&) { return 1; }).stopped, HasSubstr("no member"));
  EXPECT_EQ(minimize_function(sphere, {1}, {}, {.max_evaluations = 300}).evaluations, 256);
}

TEST(FunctionSearch, DrawsNewNoiseForEachRestartAndEachUnseededCall) {
  std::set<Point> points;
  size_t evaluations = 0;
  const auto flat = [&](const Point& x) { return points.insert(x).second ? 1 : 2; };
  for (const uint64_t seed : {0, 0, 5}) {
    const ESOptions options{.population = 4, .strategy = snes(), .seed = seed};
    evaluations += minimize_function(flat, {0, 0}, options, {.restarts = 2}).evaluations;
  }
  EXPECT_EQ(points.size(), evaluations);
}

TEST(FunctionSearch, RefusesSettingsThatCannotWork) {
  EXPECT_ERROR(minimize_function(sphere, {1}, {}, {.target = kNaN}), "target is NaN");
  EXPECT_ERROR(minimize_function(sphere, {1}, {}, {.trainer = [](auto&) { return nullptr; }}),
               "gave null");
}

TEST(FunctionSearch, SurvivesAFunctionThatSometimesThrows) {
  const auto bounded = [](const Point& x) {
    if (x[0] > 1.2F) throw std::domain_error("out of bounds");
    return sphere(x);
  };
  const ESOptions options{.population = 16, .sigma = 0.5F, .strategy = cma_es()};
  const FunctionSearchResult result =
      minimize_function(bounded, {1, 1}, options, {.target = 1e-8, .parallel = true});
  EXPECT_GT(result.failed, 0);
  EXPECT_LE(result.value, 1e-8);
  EXPECT_ERROR(minimize_function(bounded, {50, 1}, options), "out of bounds");
}

TEST(SepCmaEs, ItsRatesDoNotOverflow) {
  RankedFitness results;
  results.assign({1.0, 2.0});
  for (const double n : {5e4, 1e5}) {
    detail::CmaRules rules;
    rules.start(static_cast<size_t>(n), true);
    rules.set_weights(results);
    // For large n and one parent, 2 / n^2 and 0.5 / n^2, each times n / 3.
    EXPECT_NEAR(rules.rank_one_rate * n, 2.0 / 3, 1e-3);
    EXPECT_NEAR(rules.rank_mu_rate * n, 0.5 / 3, 1e-3);
  }
}

TEST(SepCmaEs, LearnsOnFiftyThousandWeights) {
  ParameterCollection model;
  const Parameter x = model.add_parameters({50000}, ParameterInitConst(1));
  ESTrainer es(model, {.population = 16, .sigma = 0.01F, .strategy = sep_cma_es()});
  ESStats stats;
  for (int i = 0; i < 8; ++i) {
    stats = es.minimize([&](ComputationGraph& cg) { return squared_norm(parameter(cg, x)); });
  }
  EXPECT_NEAR(stats.sigma, 0.01, 0.0002);
  EXPECT_LT(sphere(weights_of(model)), 49990);

  ESTrainer full(model, {.strategy = cma_es()});
  EXPECT_ERROR(full.ask(), "50000 weights", "sep_cma_es");
}

TEST(CmaEs, KeepsItsSigmaOnAPlateauOfPartialTies) {
  for (const StrategyFactory& strategy : {cma_es(), sep_cma_es()}) {
    ParameterCollection model;
    model.add_parameters({30});
    ESTrainer es(model, {.population = 16, .sigma = 1, .strategy = strategy, .seed = 3});
    ESStats stats;
    for (int generation = 0; generation < 100; ++generation) {
      // Who does worse has nothing to do with the weights, so sigma may only wander.
      for (const Candidate& candidate : es.ask()) es.tell(candidate, candidate.member == 0);
      stats = es.finish();
    }
    EXPECT_NEAR(std::log(stats.sigma), 0, 1.5);
  }
}

TEST(Snes, TakesStepsOfOneSizeUnderAnyShaping) {
  for (const FitnessShaping shaping : {centered_ranks, z_scores, raw_fitness}) {
    const auto steep = [](const Point& x) { return 1e6 * sphere(x); };
    const ESOptions options{
        .population = 64, .sigma = 0.5F, .strategy = snes(), .shaping = shaping, .seed = 2};
    EXPECT_LE(minimize_function(steep, Point(5, 1), options, {.target = 1e-2}).value, 1e-2);
  }
}

TEST(Pgpe, NarrowsTheWeightsThatMatterWithinItsLimit) {
  ParameterCollection model;
  model.add_parameters({2}, ParameterInitConst(0));
  ClipUpTrainer clip_up(model, 1e-6F);
  ESTrainer es(clip_up, {.population = 256, .sigma = 1, .strategy = pgpe({.sigma_rate = 5})});
  const auto generation = [&] {
    for (const Candidate& candidate : es.ask()) {
      const Point x = es.weights_of(candidate);
      es.tell(candidate, x[0] * x[0] - x[1] * x[1]);
    }
    return es.finish().sigma;
  };
  generation();
  EXPECT_FLOAT_EQ(generation(), 1.2F);
  Point spreads(2);
  for (const Candidate& candidate : es.ask()) {
    for (const int i : {0, 1}) spreads[i] += std::pow(es.weights_of(candidate)[i], 2) / 256;
  }
  EXPECT_NEAR(std::sqrt(spreads[0]), 0.64, 0.12);
  EXPECT_NEAR(std::sqrt(spreads[1]), 1.44, 0.27);
}

TEST(ClipUp, NormalisesTheGradientAndCapsTheSpeed) {
  ParameterCollection model;
  const Parameter x = model.add_parameters({1}, ParameterInitConst(0));
  const LookupParameter y = model.add_lookup_parameters(1, {1}, ParameterInitConst(0));
  ClipUpTrainer trainer(model, 2);
  for (const float travelled : {1.F, 2.9F, 4.9F}) {
    ComputationGraph cg;
    const Expression loss = 30 * parameter(cg, x) - 40 * lookup(cg, y, 0U);
    cg.forward(loss);
    cg.backward(loss);
    trainer.update();
    EXPECT_THAT(weights_of(model), near({-0.6F * travelled, 0.8F * travelled}));
    EXPECT_THAT(gradient_of(model), Each(0));
  }
}

TEST(ClipUp, StepsAsFarInAnyUnit) {
  for (const float unit : {1e-35F, 1e-22F, 1.F, 1e22F, 5e37F}) {
    ParameterCollection model;
    Parameter x = model.add_parameters({2}, ParameterInitConst(0));
    ClipUpTrainer trainer(model, 2);
    ComputationGraph cg;
    const Expression loss = dot_product(parameter(cg, x), input(cg, {2}, {3 * unit, -4 * unit}));
    cg.forward(loss);
    cg.backward(loss);
    const uint64_t version = x.get_storage().version();
    trainer.update();
    EXPECT_THAT(weights_of(model), near({-0.6F, 0.8F})) << unit;
    EXPECT_GT(x.get_storage().version(), version);
  }
}

TEST(ClipUp, RefusesSettingsOutOfRange) {
  Network network;
  EXPECT_ERROR(ClipUpTrainer(network.model, 0), "max_speed is 0");
  EXPECT_ERROR(ClipUpTrainer(network.model, 1, 1.5F), "momentum is 1.5");
  ClipUpTrainer trainer(network.model);
  trainer.momentum = kNaN;
  EXPECT_ERROR(trainer.update(), "nan");
  EXPECT_EQ(weights_of(network.model), weights_of(Network().model));
}

TEST(Ars, PairsThatTieShareTheLastPlaces) {
  ParameterCollection model;
  model.add_parameters({3}, ParameterInitConst(0));
  ESTrainer es(model, {.population = 4, .sigma = 1, .strategy = ars({.best_pairs = 1})});
  const double rewards[] = {4, 4, 4, 0};
  for (const Candidate& candidate : es.ask(Goal::kMaximize)) {
    es.tell(candidate, rewards[candidate.member]);
  }
  const Point second = es.weights_of({0, 2});
  es.finish(Step::kAccumulate);
  // Each pair counts half, and the four rewards have a variance of 3.
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(gradient_of(model)[i], -0.5 * 4 * second[i] / std::sqrt(3), 1e-5);
  }
}

TEST(Ars, UsesTheBestPairsOverTheirDeviation) {
  ParameterCollection model;
  model.add_parameters({3}, ParameterInitConst(0));
  ESTrainer es(model, {.population = 6, .sigma = 1, .strategy = ars({.best_pairs = 2})});
  const double rewards[] = {1, 7, 2, 3, 5, 3};
  for (const Candidate& candidate : es.ask(Goal::kMaximize)) {
    es.tell(candidate, rewards[candidate.member]);
  }
  const Point first = es.weights_of({0, 0});
  const Point last = es.weights_of({0, 4});
  es.finish(Step::kAccumulate);
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(gradient_of(model)[i], (6 * first[i] - 2 * last[i]) / (2 * std::sqrt(5)), 1e-5);
  }
}

TEST(GuidedEs, PutsItsShareOfTheVarianceAlongTheGuide) {
  ParameterCollection model;
  const Parameter x = model.add_parameters({100}, ParameterInitConst(0));
  ESTrainer es(model, {.population = 1000, .sigma = 1, .strategy = guided_es()});
  ComputationGraph cg;
  const Expression surrogate = pick(parameter(cg, x), 3U);
  cg.forward(surrogate);
  cg.backward(surrogate);
  double along = 0;
  double total = 0;
  for (const Candidate& candidate : es.ask()) {
    const Point member = es.weights_of(candidate);
    along += member[3] * member[3] / 1000;
    total += sphere(member) / 1000;
  }
  EXPECT_THAT(gradient_of(model), Each(0));
  EXPECT_NEAR(along, 50.5, 10);
  EXPECT_NEAR(total - along, 49.5, 1.5);
}

TEST(GuidedEs, TakesAGuideInAnyUnit) {
  const auto member_with = [](float unit) {
    ParameterCollection model;
    const Parameter x = model.add_parameters({2}, ParameterInitConst(0));
    ESTrainer es(model, {.sigma = 1, .strategy = guided_es({.alpha = 0}), .seed = 1});
    ComputationGraph cg;
    const Expression surrogate =
        dot_product(parameter(cg, x), input(cg, {2}, {3 * unit, 4 * unit}));
    cg.forward(surrogate);
    cg.backward(surrogate);
    return es.weights_of(es.ask()[0]);
  };
  for (const float unit : {1e-30F, 1.F, 1e30F}) {
    const Point member = member_with(unit);
    EXPECT_NEAR(member[0] / member[1], 0.75, 1e-5) << unit;
  }
}

/// Moves to the best member.
class Greedy : public Strategy {
 public:
  StrategyTraits traits() const override {
    return {.name = "greedy", .mirrored = false, .yields_gradient = false};
  }
  void start(size_t weights, size_t /*population*/) override { step_.resize(weights); }
  void learn(Generation& generation) override {
    generation.noise(generation.results().order()[0], 0, step_.size(), step_.data());
    for (float& change : step_) change *= generation.sigma();
    generation.move(step_);
  }

 private:
  Point step_;
};

TEST(OwnStrategy, RunsOnGraphs) {
  Network network;
  ESTrainer es(network.model, {.population = 9, .strategy = strategy_of<Greedy>()});
  const ESStats stats = es.minimize(loss_of(network));
  ComputationGraph cg;
  EXPECT_NEAR(as_scalar(cg.forward(sum_batches(network.loss(cg)))), stats.best, 1e-5);
  EXPECT_LT(stats.best, stats.mean);
}

/// The cross-entropy method: it moves to the mean of the best members, and to their variance.
class CrossEntropy : public Strategy {
 public:
  explicit CrossEntropy(size_t elites) : elites_(elites) {}

  StrategyTraits traits() const override {
    return {.name = "cross_entropy", .mirrored = false, .yields_gradient = false};
  }

  void start(size_t weights, size_t /*population*/) override {
    scales_.assign(weights, 1.F);
    mean_.resize(weights);
    mean_square_.resize(weights);
  }

  // A member is the weights plus sigma * scales_ * its noise.
  Span<float> noise_scales() const override { return scales_; }

  void learn(Generation& generation) override {
    const Span<unsigned> best_first = generation.results().order();
    const size_t count = std::min(elites_, best_first.size());
    factors_.assign(generation.directions(), 0.F);
    for (size_t i = 0; i < count; ++i) factors_[best_first[i]] = 1.F / count;
    generation.sum_noise(factors_, mean_.data(), factors_, mean_square_.data());

    for (size_t i = 0; i < mean_.size(); ++i) mean_[i] *= generation.sigma() * scales_[i];
    generation.move(mean_);
    for (size_t i = 0; i < scales_.size(); ++i)
      scales_[i] *= std::sqrt(0.7F + 0.3F * mean_square_[i]);
  }

  void transfer_state(StateArchive& archive) override { archive(scales_); }

 private:
  size_t elites_;
  std::vector<float> scales_, factors_, mean_, mean_square_;
};

TEST(OwnStrategy, LearnsItsSigmasAndResumesFromACheckpoint) {
  const ESOptions options{
      .population = 32, .sigma = 0.5F, .strategy = strategy_of<CrossEntropy>(8), .seed = 1};
  EXPECT_LE(minimize_function(sphere, {1, -1, 1}, options, {.target = 1e-8}).value, 1e-8);

  const ScratchFolder folder;
  Session whole(options);
  whole.run(2);
  whole.checkpoint().save(folder.path("run"));
  whole.run(2);
  Session resumed(options);
  resumed.checkpoint().load(folder.path("run"));
  resumed.run(2);
  EXPECT_EQ(weights_of(resumed.network.model), weights_of(whole.network.model));
}

TEST(OwnStrategy, NeedsAScaleForEachWeight) {
  struct TooFewScales : Greedy {
    Span<float> noise_scales() const override { return scales; }
    Point scales{1, 2};
  };
  Network network;
  EXPECT_ERROR(ESTrainer(network.model, {.strategy = strategy_of<TooFewScales>()}).ask(),
               "gave 2 numbers", "give 83");
}

}  // namespace
}  // namespace dynet::test
