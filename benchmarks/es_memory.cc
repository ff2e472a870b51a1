// The peak memory of one generation of 1,024 members on a network of over 10 million weights. It
// fails if that is 1 GB or more.
//
//   es_memory [RANK]

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

#include <dynet/init.h>
#include <dynet/training.h>
#include <dynet_lite/es.h>

#include "control/policy.h"

int main(int argc, char** argv) {
  using namespace dynet;
  initialize(argc, argv);
  const unsigned rank = argc > 1 ? std::atoi(argv[1]) : 0;
  constexpr unsigned kWidth = 2240;
  ParameterCollection model;
  const control::Perceptron network(model, {kWidth, kWidth, kWidth});
  AdamTrainer adam(model);
  ESTrainer es(adam, {.population = 1024, .sigma = 0.002F, .rank = rank});
  const ESStats stats = es.minimize(
      [&](ComputationGraph& cg) { return squared_norm(network(random_normal(cg, {kWidth}))); });

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double megabytes = usage.ru_maxrss * 1024.0 / 1e6;
  std::printf("%zu weights, rank %u: losses from %g to %g, peak memory %.0f MB\n",
              model.parameter_count(), rank, stats.best, stats.worst, megabytes);
  return megabytes < 1000 && stats.best < stats.worst ? 0 : 1;
}
