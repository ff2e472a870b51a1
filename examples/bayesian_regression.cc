// A net with a distribution for each weight fits noisy points of a sine by variational inference,
// and draws how unsure it is: little among the points, and much beyond them.
#include <cmath>
#include <iostream>
#include <vector>

#include <dynet_lite/distributions.h>
#include <dynet_lite/nn.h>
#include <dynet_lite/schedules.h>
#include <dynet_lite/training.h>

#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

constexpr unsigned kPoints = 200;
constexpr float kNoise = 0.1F;

struct BayesianNet {
  // Each call draws new weights.
  Expression operator()(const Expression& x) const { return output(rectify(hidden(x))); }

  ParameterCollection model;
  nn::BayesianLinear hidden{model, "hidden", 1, 24}, output{model, "output", 24, 1};
};

// The negative evidence lower bound, for each point. A seed makes the points the same each time.
Expression loss_of(const BayesianNet& net, ComputationGraph& cg) {
  const Expression x = random_uniform(cg, {1, kPoints}, -1, 1, NoiseSeed(1));
  const Expression y = noise(sin(3 * x), kNoise, NoiseSeed(2));
  const distributions::Normal likelihood{net(x), input(cg, kNoise)};
  return (net.hidden.kl(cg) + net.output.kl(cg) - sum_elems(likelihood.log_prob(y))) / kPoints;
}

void draw(const BayesianNet& net, const std::string& path) {
  std::vector<float> grid;
  for (int i = -60; i <= 60; ++i) grid.push_back(static_cast<float>(i) / 20);
  ComputationGraph cg;
  const Expression x = input(cg, {1, static_cast<unsigned>(grid.size())}, grid);
  std::vector<Expression> draws(500);
  for (Expression& y : draws) y = net(x);
  const Expression all = concatenate_to_batch(draws);
  const std::vector<float> mean = as_vector(mean_batches(all).value());
  const std::vector<float> spread = as_vector(std_batches(all).value());

  Metrics curves("x");
  for (size_t i = 0; i < grid.size(); ++i) {
    curves.add("mean", grid[i], mean[i]);
    curves.add("mean + 2 sd", grid[i], mean[i] + 2 * spread[i]);
    curves.add("mean - 2 sd", grid[i], mean[i] - 2 * spread[i]);
    if (std::abs(grid[i]) <= 1)
      curves.add("truth, where there are points", grid[i], std::sin(3 * grid[i]));
  }
  curves.write_svg(path, {.title = "Bayesian regression", .y_label = "y"});
  for (const size_t i : {70, 120})
    std::cout << "At x = " << grid[i] << " it predicts " << mean[i] << " +- " << spread[i] << ".\n";
  std::cout << "The uncertainty is drawn in " << path << ".\n";
}

}  // namespace

int main(int argc, char** argv) {
  unsigned steps = 10000;
  std::string picture = "uncertainty.svg";
  const std::vector<Option> options = {{"--steps", &steps, "updates to make"},
                                       {"--picture", &picture, "the SVG file to draw in"}};

  const char* summary = "Fits a Bayesian net, and draws its uncertainty.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    BayesianNet net;
    AdamTrainer adam(net.model, 0.02F);
    adam.rate_schedule = cosine_decay(steps + 1);
    const auto state = Checkpoint().add("model", net.model).add("adam", adam);
    training.run({"posterior", steps, state}, [&](size_t /*step*/) {
      ComputationGraph cg;
      const Expression loss = loss_of(net, cg);
      const float value = as_scalar(cg.forward(loss));
      cg.backward(loss);
      adam.update();
      return value;
    });
    draw(net, picture);
  });
}
