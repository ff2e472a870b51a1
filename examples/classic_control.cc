// Evolves a policy for a classic control task, with the environments stepped in plain C++.

#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <dynet/training.h>
#include <dynet_lite/es.h>

#include "control/episodes.h"
#include "control/policy.h"
#include "support/files.h"
#include "support/training.h"

namespace {

using namespace dynet;
using examples::Training;

constexpr unsigned kTestEpisodes = 100;

struct Recipe {
  std::vector<unsigned> hidden;
  unsigned population;
  float sigma;
  float learning_rate;
  unsigned generations;
  /// The mean reward at which the task counts as solved.
  double goal;
};

/// The mean reward of the trained weights, in an ordinary graph, over episodes with fresh starts.
template <class Environment>
double test(const control::Perceptron& policy, const nn::Normalizer& normalizer) {
  std::vector<float> observation(Environment::kObservations);
  ComputationGraph cg;
  const Expression action =
      tanh(policy(normalizer(input(cg, {Environment::kObservations}, &observation))));
  control::Random random(GlobalRandom()());
  double total = 0;
  for (unsigned episode = 0; episode < kTestEpisodes; ++episode) {
    Environment environment;
    environment.reset(random);
    for (unsigned step = 0; step < Environment::kMaxSteps; ++step) {
      environment.observe(observation.data());
      const control::Outcome outcome = environment.step(as_vector(cg.forward(action)).data());
      total += outcome.reward;
      if (outcome.over) break;
    }
  }
  return total / kTestEpisodes;
}

template <class Environment>
void solve(Training& training, const Recipe& recipe, const std::string& config,
           const std::string& curve) {
  std::vector<unsigned> sizes = recipe.hidden;
  sizes.insert(sizes.begin(), Environment::kObservations);
  sizes.push_back(Environment::kOutputs);
  ParameterCollection model;
  const control::Perceptron policy(model, sizes);
  const nn::Normalizer normalizer(model, "normalizer", Environment::kObservations);

  ESOptions options;
  options.population = recipe.population;
  options.sigma = recipe.sigma;
  if (!config.empty()) {
    options = load_es_options(config, options);
    examples::read_file(config);  // So that a checkpoint depends on what it says.
  }
  AdamTrainer adam(model, recipe.learning_rate);
  ESTrainer es(adam, options);
  es.use_normalizer(normalizer);

  const auto state = Checkpoint().add("model", model).add("adam", adam).add("evolution", es);
  ESStats stats;
  const auto evolve = [&](size_t generation) -> std::optional<double> {
    stats = es.simulate([&](Rollout& rollout) {
      const MemberInput observations = rollout.normalized_input({Environment::kObservations});
      const Expression action = tanh(policy(observations.expression));
      control::play<Environment>(rollout, observations, action);
    });
    if (!stats.stopped.empty()) return std::nullopt;
    training.metrics.add("best member", generation, stats.best);
    return stats.mean;
  };
  training.metrics = Metrics("generation");
  training.run({"population", recipe.generations, state, "mean"}, evolve);
  if (!stats.stopped.empty()) std::cout << "stopped: " << stats.stopped << '\n';

  training.metrics.write_svg(
      curve, {.title = Environment::kName, .y_label = "episode reward", .goal = recipe.goal});
  const double reward = test<Environment>(policy, normalizer);
  std::cout << Environment::kName << ": " << reward << " over " << kTestEpisodes
            << " fresh episodes, which " << (reward >= recipe.goal ? "meets" : "misses")
            << " the goal of " << recipe.goal << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const std::string tasks = "cartpole, acrobot, mountain_car or swing_up";
  std::string task = control::CartPole::kName;
  std::string config;
  std::string curve = "learning_curve.svg";
  const std::vector<examples::Option> options = {
      {"--task", &task, tasks},
      {"--config", &config, "a JSON file of evolution options"},
      {"--output", &curve, "the SVG file to draw the learning curve in"}};

  const char* summary = "Evolves a policy for a control task.";
  return examples::run_training(argc, argv, summary, options, [&](Training& training) {
    if (task == control::CartPole::kName) {
      solve<control::CartPole>(training, {{16}, 64, 0.2F, 0.05F, 50, 475}, config, curve);
    } else if (task == control::Acrobot::kName) {
      solve<control::Acrobot>(training, {{16}, 64, 0.2F, 0.05F, 80, -100}, config, curve);
    } else if (task == control::MountainCar::kName) {
      solve<control::MountainCar>(training, {{16}, 192, 0.3F, 0.02F, 80, 90}, config, curve);
    } else if (task == control::SwingUp::kName) {
      solve<control::SwingUp>(training, {{32, 32}, 256, 0.1F, 0.03F, 600, 0.7}, config, curve);
    } else {
      throw std::invalid_argument("there is no task \"" + task + "\"; use " + tasks);
    }
  });
}
