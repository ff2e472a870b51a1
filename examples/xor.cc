// The smallest whole program: a net with one hidden layer learns exclusive or.
#include <cstdio>
#include <vector>

#include <dynet/expr.h>
#include <dynet/training.h>

using namespace dynet;

int main(int argc, char** argv) {
  initialize(argc, argv);

  // Parameters outlive graphs. A collection holds them, and a trainer changes them.
  constexpr unsigned kHidden = 16;
  ParameterCollection model;
  const Parameter w = model.add_parameters({kHidden, 2});
  const Parameter b = model.add_parameters({kHidden});
  const Parameter v = model.add_parameters({1, kHidden});
  AdamTrainer trainer(model, 0.05F);

  // Dim({2}, 4) is a minibatch of four vectors of two numbers.
  const std::vector<float> questions = {0, 0, 0, 1, 1, 0, 1, 1};
  const std::vector<float> answers = {0, 1, 1, 0};
  const auto predict = [&](ComputationGraph& cg) {
    const Expression x = input(cg, Dim({2}, 4), questions);
    return logistic(parameter(cg, v) * tanh(parameter(cg, w) * x + parameter(cg, b)));
  };

  // Each step builds a graph, runs it both ways, and updates the weights.
  for (int step = 0; step < 300; ++step) {
    ComputationGraph cg;
    const Expression target = input(cg, Dim({1}, 4), answers);
    const Expression loss = sum_batches(square(predict(cg) - target));
    cg.forward(loss);
    cg.backward(loss);
    trainer.update();
  }

  ComputationGraph cg;
  const std::vector<float> outputs = as_vector(predict(cg).value());
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::printf("%g xor %g = %.1f\n", questions[2 * i], questions[2 * i + 1], outputs[i]);
  }
}
