// What a simulation hands from one generation to the next: statistics, noise and episodes.

#include <sys/resource.h>

#include <cstring>
#include <sstream>

#include <gmock/gmock.h>

#include "dynet/io.h"
#include "dynet_lite/checkpoint.h"
#include "dynet_lite/safetensors.h"
#include "evolution/fixtures.h"
#include "support/errors.h"
#include "support/files.h"

namespace dynet::test {
namespace {

struct NormalizedPolicy {
  std::vector<float> see(const std::vector<float>& observation) const {
    ComputationGraph cg;
    return as_vector(normalizer(input(cg, {2}, observation)).value());
  }

  /// Half of the members observe 10 and half 14, beside a number that never varies.
  void play_once() {
    AdamTrainer adam(model);
    ESTrainer es(adam, {.population = 4});
    es.use_normalizer(normalizer);
    es.simulate([&](Rollout& rollout) {
      const MemberInput seen = rollout.normalized_input({2});
      for (size_t i = 0; i < rollout.size(); ++i) {
        seen[i][0] = i % 2 == 0 ? 10 : 14;
        seen[i][1] = 0.1F;
      }
      rollout.forward(parameter(rollout.graph(), w) * seen.expression);
    });
  }

  ParameterCollection model{0.01F};
  Parameter w = model.add_parameters({1, 2});
  nn::Normalizer normalizer{model, "normalizer", 2};
};

TEST(NormalizerLayer, IsSavedWithThePolicyInEveryFormatAndGoesOnFromThere) {
  using testing::ElementsAre;
  NormalizedPolicy trained;
  EXPECT_THAT(trained.see({16, 3}), ElementsAre(16, 3));
  trained.play_once();
  const ScratchFolder folder;
  TextFileSaver(folder.path("text")).save(trained.model);
  save_safetensors(folder.path("safetensors"), trained.model);
  Checkpoint().add("model", trained.model).save(folder.path("checkpoint"));

  NormalizedPolicy loaded[3];
  TextFileLoader(folder.path("text")).populate(loaded[0].model);
  load_safetensors(folder.path("safetensors"), loaded[1].model);
  Checkpoint().add("model", loaded[2].model).load(folder.path("checkpoint"));
  for (NormalizedPolicy& policy : loaded) {
    EXPECT_THAT(policy.see({16, 3}), ElementsAre(2, 3 - 0.1F));
    policy.play_once();
    EXPECT_EQ(policy.normalizer.statistics().count(), 8U);
    EXPECT_THAT(policy.see({16, 3}), ElementsAre(2, 3 - 0.1F));
  }
}

/// x moves by w at each step, and a step earns x. Over T steps the gradient is T (T + 1) / 2.
struct Walk {
  static constexpr unsigned kWindows = 4, kWindow = 3;
  struct Walker {
    double x;
    unsigned windows;
  };

  explicit Walk(unsigned population)
      : es(model, {.population = population,
                   .sigma = 0.5F,
                   .shaping = raw_fitness,
                   .seed = 1,
                   .windows = kWindows}) {}

  /// The estimate of the gradient of a window's reward.
  float run_window() {
    model.reset_gradient();
    es.simulate(
        [&](Rollout& rollout) {
          auto* walkers = rollout.carried<Walker>();
          const MemberValues speeds = rollout.forward(parameter(rollout.graph(), w));
          for (size_t i = 0; i < rollout.size(); ++i) {
            if (rollout.starts_episode(i)) walkers[i] = {};
            EXPECT_LT(walkers[i].windows++, kWindows);
            for (unsigned step = 0; step < kWindow; ++step)
              rollout.reward(i) += walkers[i].x += speeds[i][0];
          }
        },
        Step::kAccumulate);
    return -as_scalar(*w.gradients());
  }

  ParameterCollection model;
  Parameter w = model.add_parameters({1}, ParameterInitConst(7));
  ESTrainer es;
};

// New noise for each window would see only kWindow (kWindow + 1) / 2 = 6 of it.
TEST(NoiseReuse, EachWindowEstimatesItsShareOfTheWholeEpisodesGradient) {
  Walk walk(4000);
  for (unsigned i = 1; i < Walk::kWindows; ++i) walk.run_window();
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(walk.run_window(), 12 * 13 / 2.0 / Walk::kWindows, 2.5);
}

TEST(NoiseReuse, AMemberKeepsItsWeightsUntilItStartsAnEpisode) {
  Walk walk(16);
  std::vector<float> last(16);
  for (int generation = 0; generation < 6; ++generation) {
    size_t starts = 0;
    for (const Candidate& candidate : walk.es.ask()) {
      const float weight = walk.es.weights_of(candidate)[0];
      EXPECT_EQ(std::exchange(last[candidate.member], weight) != weight,
                walk.es.starts_episode(candidate));
      starts += walk.es.starts_episode(candidate) ? 1 : 0;
    }
    EXPECT_EQ(starts, generation == 0 ? 16 : 16 / Walk::kWindows);
    walk.es.finish(Step::kAccumulate);
  }
}

TEST(NoiseReuse, ResumesInTheMiddleOfItsEpisodes) {
  Walk walk(100);
  for (int i = 0; i < 2; ++i) walk.run_window();
  std::stringstream state;
  walk.es.save(state);
  Walk resumed(100);
  resumed.es.populate(state);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(resumed.run_window(), walk.run_window());

  EXPECT_ERROR(ESTrainer(walk.model, {.strategy = cma_es(), .windows = 2}), "such as openai_es");
  EXPECT_ERROR(
      walk.es.simulate([](Rollout& rollout) { rollout.carried<char>(); }, Step::kAccumulate),
      "keep to one type");
}

TEST(NoiseReuse, ADamagedEpisodeSizeIsRefusedBeforeItsMemoryIsTaken) {
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  Walk walk(2);
  walk.run_window();
  std::ostringstream out;
  walk.es.save(out);
  // The state ends with the size of the pair's episodes, and then their bytes.
  std::string bytes = out.str();
  uint64_t size = 2 * sizeof(Walk::Walker);
  char* field = &bytes[bytes.size() - size - sizeof size];
  ASSERT_EQ(std::memcmp(field, &size, sizeof size), 0);
  size = 1 << 30;
  std::memcpy(field, &size, sizeof size);

  std::istringstream damaged(bytes);
  const auto before = peak_kilobytes();
  EXPECT_ERROR(walk.es.populate(damaged), "ESTrainer", "cut short");
  EXPECT_LT(peak_kilobytes() - before, 100'000);
}

}  // namespace
}  // namespace dynet::test
