#pragma once

#include <cstddef>

namespace dynet::cpu {

/// Decides by experiment whether short loops are shared among threads. A thread that is handed part
/// of one must fetch its data from another core, and the kernels that follow must fetch it back, so
/// only whole steps of the program show what it gains. Now and then a period of such steps is run
/// the other way, and its rate is set against those of the periods on either side.
class ThreadPolicy {
 public:
  /// The least length of a period.
  static constexpr double kPeriodSeconds = 0.01;

  bool shares_loops() const { return pays() != (phase_ == Phase::kTrial); }
  /// Takes the number of loops in a period, and their work in any unit, and starts the next.
  void end_period(size_t loops, size_t work, double seconds);

 private:
  enum class Phase { kSettled, kTrial, kAfterTrial };

  bool pays() const;
  void learn(double trial_gain);

  Phase phase_ = Phase::kSettled;
  int periods_until_trial_ = 1;
  int trials_ = 0;
  /// The running mean of the logarithm of how much faster sharing is.
  double advantage_ = 0;
  double settled_rate_ = 0, trial_rate_ = 0;
  /// The mean work of a loop. When it changes, the program has turned to another job.
  double loop_size_ = 0;
};

}  // namespace dynet::cpu
