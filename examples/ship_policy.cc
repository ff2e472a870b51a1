// Evolves a policy that balances a pole, and exports it as one C file. shipped/play.c plays it with
// no library.
#include <iostream>
#include <string>

#include <dynet_lite/es.h>
#include <dynet_lite/export.h>
#include <dynet_lite/training.h>

#include "control/episodes.h"
#include "control/policy.h"
#include "support/command_line.h"

using namespace dynet;
using control::CartPole;

int main(int argc, char** argv) {
  unsigned generations = 60;
  std::string path = "policy.h";
  const std::vector<examples::Option> options = {
      {"--steps", &generations, "generations to evolve for"},
      {"--output", &path, "the C file to write"}};
  return examples::run(argc, argv, "Evolves a policy, and exports it as C.", options, [&] {
    ParameterCollection model;
    const nn::Normalizer normalizer(model, "normalizer", CartPole::kObservations);
    const control::Perceptron policy(model, {CartPole::kObservations, 16, CartPole::kOutputs});
    AdamTrainer adam(model, 0.05F);
    ESTrainer es(adam, {.population = 64, .sigma = 0.2F});
    es.use_normalizer(normalizer);
    while (es.generation() < generations) {
      es.simulate([&](Rollout& rollout) {
        const MemberInput seen = rollout.normalized_input({CartPole::kObservations});
        control::play<CartPole>(rollout, seen, policy(seen.expression));
      });
    }

    ComputationGraph cg;
    const Expression seen =
        input(cg, {CartPole::kObservations}, std::vector<float>(CartPole::kObservations));
    const Function act({seen}, {policy(normalizer(seen))});
    const ExportReport report = export_c(act, path, "policy");
    std::cout << "Wrote " << path << ", with " << report.weight_bytes
              << " bytes of weights. To play it:\n"
              << "  cc -O2 -I. examples/shipped/play.c -lm -o play && ./play\n";
  });
}
