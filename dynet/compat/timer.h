#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>

namespace dynet {

/// A stopwatch, running from when it is made.
struct Timing {
  /// Sets the stopwatch back to 0.
  void start() { start_ = std::chrono::steady_clock::now(); }
  /// The milliseconds since the start. It keeps running.
  double stop() const {
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Prints "[message 1.5 ms]" to standard error at the end of its scope.
struct Timer {
  /// Starts the clock.
  Timer(std::string message) : msg(std::move(message)) {}
  ~Timer();

  std::string msg;
  std::chrono::high_resolution_clock::time_point start = std::chrono::high_resolution_clock::now();
};

/// Adds up time under names, and shows the totals at the end of its scope.
class NamedTimer {
 public:
  ~NamedTimer();
  /// Starts the stopwatch of that name.
  void start(const std::string& name) { timers[name].start(); }
  /// Adds the time since start(name) to the total of that name.
  void stop(const std::string& name) { cumtimes[name] += timers[name].stop(); }
  /// Prints the totals, shortest first, to standard output.
  void show() const;

  /// In milliseconds.
  std::map<std::string, double> cumtimes;
  std::map<std::string, Timing> timers;
};

/// For the program's own use.
extern NamedTimer timer;

}  // namespace dynet
