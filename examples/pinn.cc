// A physics-informed net solves a damped oscillator, u'' + 2 d u' + (d^2 + w^2) u = 0 with u(0) = 1
// and u'(0) = -d. It sees no solution, only the equation's residual, which `grad` gives.
#include <algorithm>
#include <cmath>
#include <iostream>

#include <dynet_lite/derivatives.h>
#include <dynet_lite/nn.h>
#include <dynet_lite/schedules.h>
#include <dynet_lite/training.h>

#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

constexpr float kDamping = 0.3F, kFrequency = 2, kEnd = 6;

struct Solution {
  Expression operator()(const Expression& t) const {
    return output(tanh(second(tanh(first(t - kEnd / 2)))));
  }

  ParameterCollection model;
  nn::Linear first{model, "first", 1, 32}, second{model, "second", 32, 32};
  nn::Linear output{model, "output", 32, 1};
};

Expression loss_of(const Solution& solution, ComputationGraph& cg) {
  const Expression t = random_uniform(cg, Dim({1}, 128), 0, kEnd);
  const Expression u = solution(t);
  const Expression speed = grad(u, t);
  const float stiffness = kDamping * kDamping + kFrequency * kFrequency;
  const Expression residual = grad(speed, t) + 2 * kDamping * speed + stiffness * u;

  const Expression start = zeros(cg, {1});
  const Expression u0 = solution(start);
  return mean_batches(square(residual)) + square(u0 - 1) + square(grad(u0, start) + kDamping);
}

void draw(const Solution& solution, const std::string& path) {
  Metrics curves("time");
  double worst = 0;
  for (int i = 0; i <= 200; ++i) {
    const float t = kEnd * static_cast<float>(i) / 200;
    ComputationGraph cg;
    const double u = as_scalar(solution(input(cg, t)).value());
    const double exact = std::exp(-kDamping * t) * std::cos(kFrequency * t);
    curves.add("net", t, u);
    curves.add("exact", t, exact);
    worst = std::max(worst, std::abs(u - exact));
  }
  curves.write_svg(path, {.title = "A damped oscillator", .y_label = "u"});
  std::cout << "The largest error is " << worst << ". The solution is drawn in " << path << ".\n";
}

}  // namespace

int main(int argc, char** argv) {
  unsigned steps = 6000;
  std::string picture = "pinn.svg";
  const std::vector<Option> options = {{"--steps", &steps, "minibatches to train on"},
                                       {"--picture", &picture, "the SVG file to draw in"}};

  const char* summary = "Solves a differential equation with a physics-informed net.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    Solution solution;
    AdamTrainer adam(solution.model, 0.01F);
    adam.rate_schedule = cosine_decay(steps + 1);
    const auto state = Checkpoint().add("model", solution.model).add("adam", adam);
    training.run({"residual", steps, state}, [&](size_t /*step*/) {
      ComputationGraph cg;
      const Expression loss = loss_of(solution, cg);
      const float value = as_scalar(cg.forward(loss));
      cg.backward(loss);
      adam.update();
      return value;
    });
    draw(solution, picture);
  });
}
