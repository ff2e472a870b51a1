// One simulator, written once as a scan, trains a policy in three ways: by its true gradient, by
// evolution, and by both. The policy must swing up a pendulum whose motor is too weak to lift it.
#include <iostream>
#include <string>

#include <dynet_lite/es.h>
#include <dynet_lite/report.h>
#include <dynet_lite/scan.h>
#include <dynet_lite/training.h>

#include "control/policy.h"
#include "support/command_line.h"

using namespace dynet;

namespace {

constexpr unsigned kSteps = 80, kEpisodes = 8;

/// The mean cost of a step, over episodes from random angles. At an angle of 0 it stands upright.
Expression cost_of(const control::Perceptron& policy, ComputationGraph& cg, unsigned episodes) {
  constexpr float kTick = 0.05F, kGravity = 15, kMotor = 6, kPi = 3.14159265F;
  const Dim each({1}, episodes);
  const State start = {random_uniform(cg, each, -kPi, kPi), zeros(cg, each), zeros(cg, each)};
  const State last = scan(kSteps, start, [&](const State& state) -> State {
    const Expression &angle = state[0], &spin = state[1], &cost = state[2];
    const Expression push = tanh(policy(concatenate({cos(angle), sin(angle), spin / 4})));
    const Expression gust = random_normal(cg, each, 0, 0.5F);
    const Expression next_spin = spin + kTick * (kGravity * sin(angle) + kMotor * push + gust);
    return {angle + kTick * next_spin, next_spin, cost + (1 - cos(angle)) + 0.01F * square(spin)};
  });
  return mean_batches(last[2]) / kSteps;
}

struct Method {
  const char* name;
  bool differentiates, evolves;
};

void train(const Method& method, unsigned updates, Metrics& curves) {
  ParameterCollection model;
  const control::Perceptron policy(model, {3, 16, 1});
  AdamTrainer adam(model, 0.05F);
  // Raw fitness gives the estimate the scale of the true gradient, so that the two can be added.
  ESTrainer es(adam, {.population = 64, .sigma = 0.2F, .shaping = raw_fitness});
  const auto cost = [&](ComputationGraph& cg) { return cost_of(policy, cg, kEpisodes); };

  for (unsigned update = 0; update <= updates; ++update) {
    if (update % 10 == 0 || update == updates) {
      ComputationGraph cg;
      const float tested = as_scalar(cost_of(policy, cg, 256).value());
      curves.add(method.name, update, tested);
      if (update == 0) std::cout << method.name << ": the cost falls from " << tested;
      if (update == updates) std::cout << " to " << tested << '\n';
    }
    if (method.evolves) es.accumulate_gradient(cost);
    if (method.differentiates) {
      ComputationGraph cg;
      cg.backward(cost(cg));
    }
    adam.update();
  }
}

}  // namespace

int main(int argc, char** argv) {
  unsigned updates = 300;
  std::string picture = "three_ways.svg";
  const std::vector<examples::Option> options = {
      {"--steps", &updates, "updates of each policy"},
      {"--picture", &picture, "the SVG file to draw in"}};
  const char* summary = "Trains one simulator's policy by gradient, by evolution and by both.";
  return examples::run(argc, argv, summary, options, [&] {
    Metrics curves("update");
    for (const Method& method :
         {Method{"gradient", true, false}, {"evolution", false, true}, {"both", true, true}})
      train(method, updates, curves);
    curves.write_svg(picture, {.title = "Swinging up a pendulum", .y_label = "cost of a step"});
    std::cout << "The curves are drawn in " << picture << ".\n";
  });
}
