#include "dynet_lite/devices/cpu/thread_policy.h"

#include <algorithm>
#include <cmath>

namespace dynet::cpu {
namespace {

/// A smaller gain is not worth the time of another core.
constexpr double kLeastAdvantage = 0.04;
/// Threads are given up only on the evidence of this many trials.
constexpr int kFewestTrials = 3;
constexpr int kRememberedTrials = 6;
/// A period that the system has interrupted must not outweigh the others.
constexpr double kLargestGain = 0.5;
constexpr double kLargestDrift = 1.5;

}  // namespace

bool ThreadPolicy::pays() const { return trials_ < kFewestTrials || advantage_ > kLeastAdvantage; }

void ThreadPolicy::end_period(size_t loops, size_t work, double seconds) {
  const double loop_size = static_cast<double>(work) / static_cast<double>(loops);
  const double rate = static_cast<double>(work) / seconds;
  if (loop_size > kLargestDrift * loop_size_ || loop_size_ > kLargestDrift * loop_size) {
    *this = {};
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
  const double gain = std::clamp(pays() ? -trial_gain : trial_gain, -kLargestGain, kLargestGain);
  trials_ = std::min(trials_ + 1, kRememberedTrials);
  advantage_ += (gain - advantage_) / trials_;
  // A trial loses its period's share of the advantage, which this keeps to a hundredth of the time.
  const int affordable = static_cast<int>(100 * std::abs(advantage_));
  const bool is_in_doubt = trials_ < kFewestTrials && advantage_ <= kLeastAdvantage;
  periods_until_trial_ = is_in_doubt ? 1 : std::max(affordable, 1 << trials_);
}

}  // namespace dynet::cpu
