#include "dynet/compat/timer.h"

#include <iomanip>
#include <iostream>

namespace dynet {

NamedTimer timer;

Timer::~Timer() {
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::high_resolution_clock::now() - start;
  std::cerr << '[' << msg << ' ' << elapsed.count() << " ms]\n";
}

NamedTimer::~NamedTimer() {
  if (cumtimes.empty()) return;
  std::cout << "Timing Info:\n";
  show();
}

void NamedTimer::show() const {
  std::multimap<double, std::string> by_time;
  double total = 0;
  for (const auto& [name, time] : cumtimes) {
    by_time.emplace(time, name);
    total += time;
  }
  by_time.emplace(total, "(total time)");
  for (const auto& [time, name] : by_time) {
    const double percent = total > 0 ? 100 * time / total : 0;
    std::cout << std::setw(11) << time << '\t' << percent << "%\t" << name << '\n';
  }
}

}  // namespace dynet
