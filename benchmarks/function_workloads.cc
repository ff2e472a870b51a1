// Small nets as Functions, to set against the programs in peers/ that use no framework.
// Usage: function_workloads [--dynet-* flags] NAME|all|latency [SECONDS]
// Prints: name, steps a second, unit, and the last result.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <dynet/expr.h>
#include <dynet/lstm.h>
#include <dynet/training.h>
#include <dynet_lite/function.h>
#include <dynet_lite/indices.h>

#include "support/layer.h"

namespace {

using namespace dynet;
using examples::Layer;
using Clock = std::chrono::steady_clock;

double budget_seconds = 2;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Expression blank_input(ComputationGraph& cg, unsigned size) {
  return input(cg, {size}, std::vector<float>(size));
}

/// Each step's input depends on the last one's output, so this is latency and not throughput.
template <class Step>
void measure(const char* name, Step step) {
  constexpr int kSteps = 1000;
  double steps = 0;
  double seconds = 0;
  float last = 0;
  for (const auto start = Clock::now(); seconds < budget_seconds; steps += kSteps) {
    for (int i = 0; i < kSteps; ++i) last = step(0.5F * last + 0.001F * static_cast<float>(i));
    seconds = seconds_since(start);
  }
  std::printf("%s %.6g steps %.4g\n", name, steps / seconds, last);
}

/// A controller with 17 observations and 6 actions.
auto policy_step() {
  ParameterCollection model;
  const Layer first(model, 17, 64);
  const Layer second(model, 64, 64);
  const Layer third(model, 64, 6);
  ComputationGraph cg;
  const Expression x = blank_input(cg, 17);
  return [policy = Function({x}, {third(tanh(second(tanh(first(x)))))}),
          seen = std::vector<float>(17, 0.5F)](float signal) mutable {
    seen[0] = signal;
    std::array<float, 6> action{};
    policy.run({seen}, {action});
    return std::accumulate(action.begin(), action.end(), 0.F);
  };
}

/// An audio effect: one sample in and one out, through an LSTM.
auto lstm_step() {
  constexpr unsigned kHidden = 32;
  ParameterCollection model;
  VanillaLSTMBuilder lstm(1, 1, kHidden, model);
  const Layer output(model, kHidden, 1);
  ComputationGraph cg;
  const Expression x = blank_input(cg, 1);
  const Expression c = blank_input(cg, kHidden);
  const Expression h = blank_input(cg, kHidden);
  lstm.new_graph(cg);
  lstm.start_new_sequence({c, h});
  const Expression y = output(lstm.add_input(x));
  const std::vector<Expression> next = lstm.final_s();
  using State = std::array<float, kHidden>;
  return [effect = Function({x, c, h}, {y, next[0], next[1]}), cell = State(),
          state = State()](float sample) mutable {
    effect.run({&sample, cell, state}, {&sample, cell, state});
    return sample;
  };
}

/// The workload `tiny`: input noise, cross-entropy, clipping and SGD.
void tiny_function() {
  ParameterCollection model;
  const Layer first(model, 4, 32);
  const Layer second(model, 32, 32);
  const Layer third(model, 32, 2);
  SimpleSGDTrainer trainer(model, 0.01F);
  ComputationGraph cg;
  const Expression x = blank_input(cg, 4);
  const Expression label = index_input(cg, 0);
  const Expression logits = third(tanh(second(tanh(first(noise(x, 0.05F))))));
  Function train({x, label}, {pickneglogsoftmax(logits, label)}, trainer);
  std::mt19937 engine(7);
  measure("tiny_function", [&](float /*signal*/) {
    std::array<float, 4> point{};
    for (float& value : point) value = static_cast<float>(engine() % 2001) / 1000 - 1;
    const unsigned answer = point[0] * point[1] > 0 ? 1 : 0;
    float loss = 0;
    train.run({point, &answer}, {&loss});
    return loss;
  });
}

/// Times each call of a new function by itself, the clock's own cost included.
template <class Step>
void print_latencies(const char* name, Step step) {
  std::vector<double> micros(1'000'000);
  float last = 0;
  for (double& time : micros) {
    const auto start = Clock::now();
    last = step(0.5F * last + 0.1F);
    time = 1e6 * seconds_since(start);
  }
  const double first = micros[0];
  std::sort(micros.begin(), micros.end());
  std::printf("%s microseconds: first %.2f, median %.2f, 99.9%% %.2f, worst %.2f\n", name, first,
              micros[micros.size() / 2], micros[micros.size() / 1000 * 999], micros.back());
}

}  // namespace

int main(int argc, char** argv) {
  initialize(argc, argv);
  const std::string wanted = argc > 1 ? argv[1] : "all";
  if (argc > 2) budget_seconds = std::strtod(argv[2], nullptr);
  const auto is_wanted = [&](const char* name) { return wanted == "all" || wanted == name; };
  if (is_wanted("policy_step")) measure("policy_step", policy_step());
  if (is_wanted("lstm_step")) measure("lstm_step", lstm_step());
  if (is_wanted("tiny_function")) tiny_function();
  if (wanted != "latency") return 0;
  print_latencies("policy_step", policy_step());
  print_latencies("lstm_step", lstm_step());
  print_latencies("nothing", [](float signal) { return signal; });
}
