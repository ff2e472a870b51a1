#pragma once

#include <chrono>
#include <cstddef>
#include <iostream>
#include <string>

namespace dynet {

/// Shows how far a loop has come, its recent loss, its rate and the time left. On a terminal it
/// redraws one line. Elsewhere it prints a plain one for each tenth of the work, and each minute.
class Progress {
 public:
  /// Starts the clock for `steps` steps. Those already `done` do not count towards the rate.
  Progress(std::string label, size_t steps, size_t done = 0, std::ostream& out = std::cout);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Ends the line of a loop that stopped early.
  ~Progress();

  /// Counts one step, and prints the line if it is due.
  void step();
  /// Counts one step, and shows under `name` the mean of the values given since the last line.
  void step(double value, const char* name = "loss");

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  size_t steps_;
  size_t first_;
  size_t done_;
  std::ostream& out_;
  /// The descriptor of the terminal that `out_` writes to, or -1.
  int terminal_;
  bool line_is_open_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_printed_ = start_;
  /// Of the values given since the line was last shown.
  std::string name_;
  double recent_sum_ = 0;
  size_t recent_count_ = 0;
};

namespace detail {

/// "4.2 s", "3 min 05 s" or "2 h 10 min".
std::string format_duration(double seconds);
/// "1250 steps/s", "3.5 steps/s" or "12.0 s/step".
std::string format_rate(double steps_a_second);

}  // namespace detail
}  // namespace dynet
