// How far plain OpenAI ES takes a 784-32-10 net on Fashion-MNIST: dense noise, 128 members, sigma
// 0.02, Adam at 0.005, batches of 256. Prints the test accuracy every 200 generations.

#include <cstdio>
#include <string>
#include <vector>

#include <dynet/expr.h>
#include <dynet/training.h>
#include <dynet_lite/es.h>

#include "support/classification.h"
#include "support/command_line.h"
#include "support/layer.h"

using namespace dynet;
using namespace examples;

int main(int argc, char** argv) {
  std::string folder = kFashionMnistFolder;
  unsigned generations = 1000;
  const std::vector<Option> options = {
      {"--data", &folder, "the folder of the four IDX files, gzipped or not"},
      {"--generations", &generations, "steps of evolution"}};

  return run(argc, argv, "Trains on Fashion-MNIST by plain evolution.", options, [&] {
    Images train(folder, "train");
    Images test(folder, "t10k");
    const std::vector<float> mean = train.mean();
    train.subtract(mean);
    test.subtract(mean);

    ParameterCollection model;
    const Layer hidden(model, kPixels, 32);
    const Layer last(model, 32, kClasses);
    const auto net = [&](const Expression& pixels) { return last(rectify(hidden(pixels))); };
    AdamTrainer adam(model, 0.005F);
    ESTrainer evolution(adam, {.population = 128, .sigma = 0.02F});
    for (unsigned generation = 1; generation <= generations; ++generation) {
      const Batch& batch = train.next_batch(256);
      evolution.minimize(
          [&](ComputationGraph& cg) { return cross_entropy(net(pixels_of(cg, batch)), batch); });
      if (generation % 200 == 0) std::printf("%u %.2f%%\n", generation, accuracy(net, test));
    }
  });
}
