#include "support/progress.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace examples {

Progress::Progress(std::string label, size_t steps)
    : label_(std::move(label)), steps_(steps), redraws_(isatty(STDOUT_FILENO) != 0) {}

void Progress::step(double loss) {
  recent_loss_ += loss;
  ++done_;
  const size_t marks = redraws_ ? 100 : 10;
  if (done_ * marks / steps_ == shown_ * marks / steps_) return;

  if (redraws_) {
    constexpr size_t kWidth = 24;
    const std::string bar(done_ * kWidth / steps_, '=');
    std::printf("\r  %s [%-*s]", label_.c_str(), static_cast<int>(kWidth), bar.c_str());
  } else {
    std::printf("  %s", label_.c_str());
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  std::printf(" %3zu%%  loss %8.4f  %5.1f s%s", done_ * 100 / steps_,
              recent_loss_ / (done_ - shown_), elapsed.count(),
              redraws_ && done_ < steps_ ? "" : "\n");
  std::fflush(stdout);
  shown_ = done_;
  recent_loss_ = 0;
}

}  // namespace examples
