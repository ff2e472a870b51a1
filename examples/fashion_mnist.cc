// Teaches two nets to tell ten kinds of clothing apart: one by backpropagation, with noise as a
// regulariser, and one by evolution, which never computes a derivative.
#include <cstdio>
#include <string>
#include <vector>

#include <dynet/expr.h>
#include <dynet/training.h>
#include <dynet_lite/es.h>

#include "support/classification.h"
#include "support/images.h"
#include "support/layer.h"
#include "support/training.h"

using namespace dynet;
using namespace examples;

namespace {

void train_by_backprop(Training& training, Images& train, Images& test, unsigned epochs) {
  ParameterCollection model;
  const Layer first(model, kPixels, 256);
  const Layer second(model, 256, 128);
  const Layer last(model, 128, kClasses);

  // Each step builds its own graph, so the net can differ between training and testing.
  const auto net = [&](const Expression& pixels, bool noisy = false) {
    const auto drop = [&](const Expression& x) { return noisy ? dropout(x, 0.2F) : x; };
    const Expression x = noisy ? noise(pixels, 0.1F) : pixels;
    return last(drop(rectify(second(drop(rectify(first(x)))))));
  };

  constexpr unsigned kBatchSize = 128;
  constexpr float kRate = 0.002F;
  AdamTrainer adam(model, kRate);
  const size_t steps = epochs * train.size() / kBatchSize;
  const auto state = Checkpoint().add("model", model).add("adam", adam).add("order", train);
  const bool ran = training.run({"backprop", steps, state}, [&](size_t step) {
    const Batch& batch = train.next_batch(kBatchSize);
    ComputationGraph cg;
    const Expression loss = cross_entropy(net(pixels_of(cg, batch), /*noisy=*/true), batch);
    const float value = as_scalar(cg.forward(loss));
    cg.backward(loss);
    adam.learning_rate = kRate * (steps - step) / steps;
    adam.update();
    return value;
  });
  if (ran) std::printf("Test accuracy by backprop: %.2f%%\n", accuracy(net, test));
}

void train_by_evolution(Training& training, Images& train, Images& test, unsigned generations) {
  ParameterCollection model;
  const Layer hidden(model, kPixels, 32);
  const Layer last(model, 32, kClasses);
  const auto net = [&](const Expression& pixels) { return last(rectify(hidden(pixels))); };

  // The loss is written for one net. The ESTrainer runs that one graph for 512 perturbed copies of
  // the weights, ranks them, and has Adam step towards the better ones. Perturbing each matrix by
  // the product of a column and a row (rank 1) makes so large a population cheap.
  constexpr float kRate = 0.01F;
  AdamTrainer adam(model, kRate);
  ESTrainer evolution(adam, {.population = 512, .sigma = 0.02F, .rank = 1});
  Checkpoint state;
  state.add("model", model).add("adam", adam).add("evolution", evolution).add("order", train);
  training.run({"evolution", generations, state}, [&](size_t generation) {
    const Batch& batch = train.next_batch(128);
    adam.learning_rate = kRate * (generations - generation) / generations;
    const auto losses = evolution.minimize(
        [&](ComputationGraph& cg) { return cross_entropy(net(pixels_of(cg, batch)), batch); });
    return losses.mean;
  });
  std::printf("Test accuracy by evolution: %.2f%%\n", accuracy(net, test));
}

}  // namespace

int main(int argc, char** argv) {
  std::string folder = kFashionMnistFolder;
  unsigned epochs = 6;
  unsigned generations = 800;
  const std::vector<Option> options = {
      {"--data", &folder, "the folder of the four IDX files, gzipped or not"},
      {"--epochs", &epochs, "passes over the data by backpropagation"},
      {"--generations", &generations, "steps of evolution"}};

  const char* summary = "Trains on Fashion-MNIST by backprop, then by evolution.";
  return run_training(argc, argv, summary, options, [&](Training& training) {
    Images train(folder, "train");
    Images test(folder, "t10k");
    std::printf("%zu images to train on, %zu to test on.\n", train.size(), test.size());

    // Centred pixels make both kinds of training easier.
    const std::vector<float> mean = train.mean();
    train.subtract(mean);
    test.subtract(mean);

    std::printf("\nA 784-256-128-10 net with input noise and dropout:\n");
    train_by_backprop(training, train, test, epochs);
    std::printf("\nA 784-32-10 net, without gradients:\n");
    train_by_evolution(training, train, test, generations);
  });
}
