#pragma once

#include <array>
#include <cstddef>

namespace dynet::cpu {

/// Decides by experiment whether short loops are shared among threads. A thread that is handed part
/// of one must fetch its data from another core, and the kernels that follow must fetch it back, so
/// only whole steps of the program show what it gains. Now and then a period of such steps is run
/// the other way, and its rate is set against those of the periods on either side.
class ThreadPolicy {
 public:
  struct Period {
    static constexpr double kLeastSeconds = 0.01;

    size_t loops = 0;
    /// Of all its loops, in any unit.
    size_t work = 0;
    double loop_seconds = 0, seconds = 0;
  };

  bool shares_loops() const { return has_loops_to_share_ && pays() != (phase_ == Phase::kTrial); }
  /// Takes the period that has ended, and starts the next.
  void end_period(const Period& period);

 private:
  enum class Phase { kSettled, kTrial, kAfterTrial };

  bool pays() const;
  void learn(double trial_gain);

  bool has_loops_to_share_ = true;
  Phase phase_ = Phase::kSettled;
  int periods_until_trial_ = 1;
  size_t trials_ = 0;
  /// The logarithm of how much faster sharing was in the last trials, and their median, which a
  /// period that the system interrupts cannot move far.
  std::array<double, 5> gains_ = {};
  double advantage_ = 0;
  double settled_rate_ = 0, trial_rate_ = 0;
  /// The mean work of a loop. When it changes, the program has turned to another job.
  double loop_size_ = 0;
};

}  // namespace dynet::cpu
