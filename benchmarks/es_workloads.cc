// Four evolution workloads on the public API: mirrored Gaussian noise, centered ranks and Adam.
//
//   es_workloads NAME|all [SECONDS]
//
// Prints: name, units a second, unit, and the mean fitness of the first and the last generation.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <dynet/devices.h>
#include <dynet/init.h>
#include <dynet/training.h>
#include <dynet_lite/es.h>
#include <dynet_lite/ops.h>
#include <dynet_lite/scan.h>

#include "control/episodes.h"
#include "control/policy.h"

namespace {

using namespace dynet;
using control::Perceptron;

constexpr unsigned kPixels = 784, kClasses = 10, kPictures = 4096;

bool on_gpu() { return default_device != nullptr && default_device->type == DeviceType::GPU; }

/// A GPU gets sixteen times the population, as it does in peers/peer_jax_es.py.
unsigned scaled(unsigned population) { return on_gpu() ? 16 * population : population; }

/// Noisy copies of a prototype for each class.
struct Pictures {
  Pictures() {
    std::uniform_real_distribution<float> shade(0, 0.5F);
    std::vector<float> prototypes(kClasses * kPixels);
    for (float& pixel : prototypes) pixel = shade(random);
    for (unsigned i = 0; i < kPictures; ++i) {
      labels.push_back(random() % kClasses);
      for (unsigned j = 0; j < kPixels; ++j) {
        pixels.push_back(prototypes[labels[i] * kPixels + j] + shade(random) - 0.5F);
      }
    }
  }

  unsigned draw() { return random() % kPictures; }
  void copy(unsigned picture, float* to) const {
    std::copy_n(&pixels[picture * kPixels], kPixels, to);
  }

  std::mt19937 random{1};
  std::vector<float> pixels;
  std::vector<unsigned> labels;
};

template <class Generation>
void measure(const char* name, const char* unit, double units, double seconds,
             const Generation& generation) {
  using Clock = std::chrono::steady_clock;
  const double first = generation().mean;
  double last = generation().mean;
  double count = 0;
  double elapsed = 0;
  const Clock::time_point start = Clock::now();
  do {
    last = generation().mean;
    ++count;
    elapsed = std::chrono::duration<double>(Clock::now() - start).count();
  } while (elapsed < seconds);
  std::printf("%s %.6g %s %.4g %.4g\n", name, count * units / elapsed, unit, first, last);
  std::fflush(stdout);
}

/// An episode of control::SwingUp in the graph's own ops. It gives the mean reward.
Expression swing_up_episode(ComputationGraph& cg, const Perceptron& policy) {
  using control::SwingUp;
  constexpr float kTick = 0.02F;
  constexpr auto kPi = static_cast<float>(control::kPi);
  const auto near = [&](float mean) { return random_normal(cg, {1}, mean, 0.1F); };
  const State start = {near(0), near(0), near(kPi), near(0), zeros(cg, {1})};
  const State last = scan(SwingUp::kMaxSteps, start, [&](const State& state) -> State {
    const Expression &x = state[0], &speed = state[1], &angle = state[2], &spin = state[3];
    const Expression sine = sin(angle);
    const Expression cosine = cos(angle);
    const Expression action = tanh(policy(concatenate({x, speed, cosine, sine, spin})));
    const Expression centred = cos(clamp(x / 2.4F, -1, 1) * (kPi / 2));
    const Expression reward = cmult((cosine + 1.F) / 2.F, centred);
    const Expression push = 10.F * action - 0.1F * speed;
    const Expression whirl = cmult(square(spin), sine);
    const Expression speed_rate =
        cdiv(4.F * push - 0.6F * whirl + 14.73F * cmult(sine, cosine), 4.F - 1.5F * square(cosine));
    const Expression spin_rate = cdiv(cmult(6.F * push - 0.9F * whirl, cosine) + 58.92F * sine,
                                      2.4F - 0.9F * square(cosine));
    return {x + kTick * speed, speed + kTick * speed_rate, angle + kTick * spin,
            spin + kTick * spin_rate, state[4] + reward};
  });
  return last[4] / SwingUp::kMaxSteps;
}

/// The mean reward over 200 steps of cart-pole swing-up, with its physics in a scan or in C++.
template <bool kInGraph>
void swing_up(double seconds) {
  using control::SwingUp;
  const unsigned population = scaled(256);
  ParameterCollection model;
  const Perceptron policy(model, {SwingUp::kObservations, 32, 32, SwingUp::kOutputs});
  AdamTrainer adam(model, 0.03F);
  ESTrainer es(adam, {.population = population, .sigma = 0.1F});

  const char* name = kInGraph ? "es_scan" : "es_swingup";
  measure(name, "env-steps", population * SwingUp::kMaxSteps, seconds, [&] {
    if (kInGraph)
      return es.maximize([&](ComputationGraph& cg) { return swing_up_episode(cg, policy); });
    return es.simulate([&](Rollout& rollout) {
      const MemberInput observations = rollout.input({SwingUp::kObservations});
      const Expression action = tanh(policy(observations.expression));
      control::play<SwingUp>(rollout, observations, action);
    });
  });
}

/// Minus the cross-entropy of 16 pictures, the same ones for every member.
void mlp(double seconds) {
  constexpr unsigned kBatch = 16;
  const unsigned population = scaled(128);
  Pictures pictures;
  ParameterCollection model;
  const Perceptron network(model, {kPixels, 128, kClasses});
  AdamTrainer adam(model, 0.005F);
  ESTrainer es(adam, {.population = population, .sigma = 0.02F});

  std::vector<float> batch(kBatch * kPixels);
  std::vector<unsigned> labels(kBatch);
  measure("es_mlp", "members", population, seconds, [&] {
    for (unsigned i = 0; i < kBatch; ++i) {
      const unsigned picture = pictures.draw();
      pictures.copy(picture, &batch[i * kPixels]);
      labels[i] = pictures.labels[picture];
    }
    return es.maximize([&](ComputationGraph& cg) {
      const Expression scores = network(input(cg, Dim({kPixels}, kBatch), &batch));
      return -mean_batches(pickneglogsoftmax(scores, &labels));
    });
  });
}

/// Noise of rank 1, where each mirrored pair scores a picture of its own.
void low_rank(double seconds) {
  const unsigned population = scaled(4096);
  Pictures pictures;
  ParameterCollection model;
  const Perceptron network(model, {kPixels, 256, 256, kClasses});
  AdamTrainer adam(model, 0.005F);
  ESTrainer es(adam, {.population = population, .sigma = 0.02F, .rank = 1});

  ParameterCollection data;
  const LookupParameter pixels =
      data.add_lookup_parameters(kPictures, {kPixels}, ParameterInitFromVector(pictures.pixels));
  std::vector<float> one_hot(kPictures * kClasses);
  for (unsigned i = 0; i < kPictures; ++i) one_hot[i * kClasses + pictures.labels[i]] = 1;
  const LookupParameter labels =
      data.add_lookup_parameters(kPictures, {kClasses}, ParameterInitFromVector(one_hot));

  std::vector<unsigned> drawn(population / 2);
  measure("es_lowrank", "members", population, seconds, [&] {
    for (unsigned& picture : drawn) picture = pictures.draw();
    return es.simulate([&](Rollout& rollout) {
      const unsigned* own = &drawn[rollout.first() / 2];
      const Expression scores = log_softmax(network(rollout.pair_lookup(pixels, own)));
      const MemberValues fitness =
          rollout.forward(dot_product(scores, rollout.pair_lookup(labels, own)));
      for (size_t i = 0; i < rollout.size(); ++i) rollout.reward(i) = *fitness[i];
    });
  });
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  const std::pair<std::string, void (*)(double)> workloads[] = {{"es_swingup", swing_up<false>},
                                                                {"es_scan", swing_up<true>},
                                                                {"es_mlp", mlp},
                                                                {"es_lowrank", low_rank}};
  const std::string wanted = argc > 1 ? argv[1] : "all";
  const double seconds = argc > 2 ? std::atof(argv[2]) : 2;
  bool found = false;
  for (const auto& [name, run] : workloads) {
    if (wanted != "all" && wanted != name) continue;
    run(seconds);
    found = true;
  }
  if (!found) std::fprintf(stderr, "no workload named %s\n", wanted.c_str());
  return found ? 0 : 2;
}
