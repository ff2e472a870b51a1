// The two nets of function_workloads as exported C, with no library.
// Usage: exported_workloads [SECONDS]   Prints: name, steps a second, unit, and the last result.

#include <array>
#include <cstdlib>
#include <numeric>

#include "latency.h"
#include "lstm_step.h"
#include "policy_step.h"

int main(int argc, char** argv) {
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 2;
  std::array<float, policy_step_INPUT0_SIZE> seen{};
  seen.fill(0.5F);
  measure_latency("policy_step", seconds, [&](float signal) {
    seen[0] = signal;
    std::array<float, policy_step_OUTPUT0_SIZE> action{};
    policy_step(seen.data(), action.data());
    return std::accumulate(action.begin(), action.end(), 0.F);
  });
  std::array<float, lstm_step_INPUT1_SIZE> cell{};
  std::array<float, lstm_step_INPUT2_SIZE> state{};
  measure_latency("lstm_step", seconds, [&](float sample) {
    lstm_step(&sample, cell.data(), state.data(), &sample, cell.data(), state.data());
    return sample;
  });
}
