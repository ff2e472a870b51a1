// Usage: resume CHECKPOINT STEPS
// Trains a noisy model up to that many steps, from the checkpoint if there is one, and saves it.

#include <filesystem>
#include <string>

#include <dynet/dynet.h>
#include <dynet/expr.h>
#include <dynet/training.h>
#include <dynet_lite/serialized.h>

using namespace dynet;

int main(int argc, char** argv) {
  initialize(argc, argv);
  if (argc != 3) return 2;
  constexpr int kWords = 20;
  ParameterCollection model(1e-3F);
  const LookupParameter words = model.add_lookup_parameters(kWords, {16});
  const Parameter hidden = model.add_parameters({32, 16});
  const Parameter output = model.add_parameters({2, 32});
  AdamTrainer adam(model, 0.01F);
  int step = 0;

  Checkpoint checkpoint;
  checkpoint.add("model", model).add("adam", adam).add("step", serialized(step));
  if (std::filesystem::exists(argv[1])) checkpoint.load(argv[1]);
  for (; step < std::stoi(argv[2]); ++step) {
    ComputationGraph cg;
    const unsigned word = rand0n(kWords);
    const Expression x = noise(lookup(cg, words, word), 0.1F);
    const Expression h = dropout(tanh(parameter(cg, hidden) * x), 0.3F);
    const Expression loss = pickneglogsoftmax(parameter(cg, output) * h, word % 2);
    cg.forward(loss);
    cg.backward(loss);
    adam.update();
  }
  checkpoint.save(argv[1]);
}
