// A mixture of experts with a hard choice in the middle: a router's argmax picks one expert, so no
// gradient reaches the router. Backprop alone leaves it as it was drawn, and evolution alone is
// slow on the experts' many weights. The hybrid evolves the router and backpropagates to the
// experts, in one update. Each method gets the same CPU time on one thread.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

#include <dynet/init.h>
#include <dynet/training.h>
#include <dynet_lite/es.h>

#include "support/command_line.h"

namespace {

using namespace dynet;

constexpr unsigned kInputs = 16, kOutputs = 32, kExperts = 4;
constexpr unsigned kBatch = 64, kBatches = 256, kTestExamples = 2048;

struct Mixture {
  Mixture() = default;
  Mixture(const Mixture&) = delete;
  Mixture& operator=(const Mixture&) = delete;

  Expression operator()(ComputationGraph& cg, const Expression& x) const {
    const Expression choice = argmax(parameter(cg, router) * x, zero_gradient);
    return reshape(parameter(cg, experts) * x, {kOutputs, kExperts}) * choice;
  }

  ParameterCollection model;
  ParameterCollection routing = model.add_subcollection("routing");
  Parameter router = routing.add_parameters({kExperts, kInputs});
  Parameter experts =
      model.add_parameters({kOutputs * kExperts, kInputs}, ParameterInitNormal(0, 1.F / kInputs));
};

struct Batch {
  /// Random inputs, and what the teacher makes of them.
  Batch(const Mixture& teacher, unsigned examples) : size(examples) {
    ComputationGraph cg;
    const Expression drawn = random_normal(cg, Dim({kInputs}, size));
    y = as_vector(cg.forward(teacher(cg, drawn)));
    x = as_vector(drawn.value());
  }

  Expression mean_squared_error(ComputationGraph& cg, const Mixture& student) const {
    const Expression prediction = student(cg, input(cg, Dim({kInputs}, size), &x));
    const Expression error = squared_distance(prediction, input(cg, Dim({kOutputs}, size), &y));
    return mean_batches(error) / kOutputs;
  }

  unsigned size;
  std::vector<float> x, y;
};

enum class Method { kBackprop, kEvolution, kHybrid };

/// Trains a new student for `seconds`, and returns its error on the test batch.
float train(Method method, const std::vector<Batch>& batches, const Batch& test, double seconds) {
  // Evolution alone has noisier gradients, and does better at a lower rate.
  const float learning_rate = method == Method::kEvolution ? 0.01F : 0.02F;
  Mixture student;
  AdamTrainer adam(student.model);
  ESOptions options;
  options.population = 32;
  options.sigma = 0.05F;
  ESTrainer es(method == Method::kHybrid ? student.routing : student.model, options);

  const std::clock_t start = std::clock();
  for (size_t step = 0;; ++step) {
    const double progress = (std::clock() - start) / (seconds * CLOCKS_PER_SEC);
    if (!(progress < 1)) break;
    const auto loss = [&](ComputationGraph& cg) {
      return batches[step % batches.size()].mean_squared_error(cg, student);
    };
    if (method != Method::kBackprop) es.accumulate_gradient(loss);
    if (method != Method::kEvolution) {
      ComputationGraph cg;
      const Expression value = loss(cg);
      cg.forward(value);
      cg.backward(value);
    }
    adam.learning_rate = learning_rate * (1 - progress);
    adam.update();
  }
  ComputationGraph cg;
  return as_scalar(cg.forward(test.mean_squared_error(cg, student)));
}

void compare(double seconds, int seeds) {
  std::printf("Test error after %g s of CPU time\nseed  backprop  evolution  hybrid\n", seconds);
  int wins = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    reset_rng(seed);
    const Mixture teacher;
    std::vector<Batch> batches;
    batches.reserve(kBatches);
    for (unsigned i = 0; i < kBatches; ++i) batches.emplace_back(teacher, kBatch);
    const Batch test(teacher, kTestExamples);
    const auto error_of = [&](Method method) {
      reset_rng(seeds + seed);  // Every method starts from the same weights.
      return train(method, batches, test, seconds);
    };
    const float backprop = error_of(Method::kBackprop);
    const float evolution = error_of(Method::kEvolution);
    const float hybrid = error_of(Method::kHybrid);
    std::printf("%4d  %8.3f  %9.3f  %6.3f\n", seed, backprop, evolution, hybrid);
    wins += hybrid < std::min(backprop, evolution) ? 1 : 0;
  }
  std::printf("The hybrid is best on %d of %d seeds.\n", wins, seeds);
}

}  // namespace

int main(int argc, char** argv) {
  unsigned milliseconds = 500;
  unsigned seeds = 5;
  const std::vector<examples::Option> options = {
      {"--milliseconds", &milliseconds, "CPU time for each method"},
      {"--seeds", &seeds, "how many tasks to draw"}};

  return examples::run(argc, argv, "Compares backprop, evolution and both at once.", options, [&] {
    DynetParams one_thread;
    one_thread.threads = 1;
    initialize(one_thread);
    compare(milliseconds / 1000.0, seeds);
  });
}
