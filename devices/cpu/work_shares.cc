#include "dynet_lite/devices/cpu/work_shares.h"

#include <algorithm>
#include <numeric>

namespace dynet::cpu {
namespace {

/// Speeds are averaged over about this much work, and over several loops however long they are.
constexpr double kMemorySeconds = 2e-3;
constexpr double kLargestStep = 0.25;
/// Beyond these, a thread has been interrupted rather than slow.
constexpr double kSlowest = 0.6;
constexpr double kFastest = 1.4;

}  // namespace

WorkShares::WorkShares(size_t threads) : speeds_(threads, 1), before_(threads + 1) { add_up(); }

void WorkShares::learn(Span<double> seconds) {
  const auto threads = static_cast<double>(speeds_.size());
  double mean_rate = 0;
  for (size_t i = 0; i < speeds_.size(); ++i) mean_rate += speeds_[i] / seconds[i] / threads;
  const double step = std::min(seconds[0] / kMemorySeconds, kLargestStep);
  for (size_t i = 0; i < speeds_.size(); ++i) {
    const double seen = std::clamp(speeds_[i] / seconds[i] / mean_rate, kSlowest, kFastest);
    speeds_[i] += step * (seen - speeds_[i]);
  }
  add_up();
}

void WorkShares::add_up() {
  std::partial_sum(speeds_.begin(), speeds_.end(), before_.begin() + 1);
  const double total = before_.back();
  for (double& share : before_) share /= total;
}

}  // namespace dynet::cpu
