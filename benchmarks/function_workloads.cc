// Small nets as Functions, to set against the programs in peers/ that use no framework.
// Usage: function_workloads [--dynet-* flags] NAME|all|latency|c|onnx [SECONDS]
// Prints: name, steps a second, unit, and the last result. `c` and `onnx` export the first two
// nets.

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
#include <dynet_lite/export.h>
#include <dynet_lite/indices.h>

#include "latency.h"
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

/// A controller with 17 observations and 6 actions.
Function policy_net() {
  ParameterCollection model;
  const Layer first(model, 17, 64);
  const Layer second(model, 64, 64);
  const Layer third(model, 64, 6);
  ComputationGraph cg;
  const Expression x = blank_input(cg, 17);
  return {{x}, {third(tanh(second(tanh(first(x)))))}};
}

auto policy_step() {
  return [policy = policy_net(), seen = std::vector<float>(17, 0.5F)](float signal) mutable {
    seen[0] = signal;
    std::array<float, 6> action{};
    policy.run({seen}, {action});
    return std::accumulate(action.begin(), action.end(), 0.F);
  };
}

constexpr unsigned kHidden = 32;

/// An audio effect: one sample in and one out, through an LSTM.
Function lstm_net() {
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
  return {{x, c, h}, {y, next[0], next[1]}};
}

auto lstm_step() {
  using State = std::array<float, kHidden>;
  return [effect = lstm_net(), cell = State(), state = State()](float sample) mutable {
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
  measure_latency("tiny_function", budget_seconds, [&](float /*signal*/) {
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
  if (is_wanted("policy_step")) measure_latency("policy_step", budget_seconds, policy_step());
  if (is_wanted("lstm_step")) measure_latency("lstm_step", budget_seconds, lstm_step());
  if (is_wanted("tiny_function")) tiny_function();
  for (const auto& [name, net] :
       {std::pair{"policy_step", &policy_net}, {"lstm_step", &lstm_net}}) {
    if (wanted == "c") export_c(net(), std::string(name) + ".h", name);
    if (wanted == "onnx") export_onnx(net(), std::string(name) + ".onnx");
  }
  if (wanted != "latency") return 0;
  print_latencies("policy_step", policy_step());
  print_latencies("lstm_step", lstm_step());
  print_latencies("nothing", [](float signal) { return signal; });
}
