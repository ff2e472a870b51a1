#pragma once

#include <chrono>
#include <cstdio>

/// Prints a name, the steps a second, their unit and the last result. Each step's input depends on
/// the last one's output, so this is latency and not throughput.
template <class Step>
void measure_latency(const char* name, double seconds, Step step) {
  using Clock = std::chrono::steady_clock;
  constexpr int kSteps = 1000;
  double steps = 0;
  double elapsed = 0;
  float last = 0;
  for (const auto start = Clock::now(); elapsed < seconds; steps += kSteps) {
    for (int i = 0; i < kSteps; ++i) last = step(0.5F * last + 0.001F * static_cast<float>(i));
    elapsed = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::printf("%s %.6g steps %.4g\n", name, steps / elapsed, last);
}
