#include "dynet_lite/devices/cpu/thread_policy.h"

#include <algorithm>
#include <cmath>

namespace dynet::cpu {
namespace {

/// A smaller gain is not worth the time of another core.
constexpr double kLeastAdvantage = 0.04;
/// Loops that take a smaller share of the time could hardly give that gain.
constexpr double kLeastLoopShare = 0.1;
/// Threads are given up only on the evidence of this many trials.
constexpr size_t kFewestTrials = 3;
constexpr double kLargestDrift = 1.5;

}  // namespace

bool ThreadPolicy::pays() const { return trials_ < kFewestTrials || advantage_ > kLeastAdvantage; }

void ThreadPolicy::end_period(const Period& period) {
  const double loop_size = static_cast<double>(period.work) / static_cast<double>(period.loops);
  const double rate = static_cast<double>(period.work) / period.seconds;
  // Sharing shortens the loops, and must not turn itself off by that.
  const double least_share = shares_loops() ? kLeastLoopShare / 2 : kLeastLoopShare;
  const bool has_loops = period.loop_seconds >= least_share * period.seconds;
  const bool drifts =
      loop_size > kLargestDrift * loop_size_ || loop_size_ > kLargestDrift * loop_size;
  if (drifts || !has_loops || !has_loops_to_share_) {
    *this = {};
    has_loops_to_share_ = has_loops;
    loop_size_ = loop_size;
  } else if (phase_ == Phase::kTrial) {
    trial_rate_ = rate;
    phase_ = Phase::kAfterTrial;
  } else if (phase_ == Phase::kAfterTrial) {
    learn(std::log(trial_rate_ / std::sqrt(settled_rate_ * rate)));
    phase_ = Phase::kSettled;
  } else if (--periods_until_trial_ == 0) {
    settled_rate_ = rate;
    phase_ = Phase::kTrial;
  }
}

void ThreadPolicy::learn(double trial_gain) {
  gains_[trials_ % gains_.size()] = pays() ? -trial_gain : trial_gain;
  const size_t count = std::min(++trials_, gains_.size());
  auto sorted = gains_;
  std::nth_element(sorted.begin(), sorted.begin() + (count - 1) / 2, sorted.begin() + count);
  advantage_ = sorted[(count - 1) / 2];
  // A trial loses its period's share of the advantage, which this keeps to a hundredth of the time.
  const int affordable = static_cast<int>(100 * std::min(std::abs(advantage_), 1.0));
  const bool is_in_doubt = trials_ < kFewestTrials && advantage_ <= kLeastAdvantage;
  periods_until_trial_ = is_in_doubt ? 1 : std::max(affordable, 2 << count);
}

}  // namespace dynet::cpu
