#include "dynet_lite/report/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <string_view>
#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/formats/printable.h"

namespace dynet {

using detail::join;
using namespace std::chrono_literals;

namespace {

int terminal_of(const std::ostream& out) {
  const char* kind = std::getenv("TERM");
  if (kind != nullptr && kind == std::string_view("dumb")) return -1;
  int descriptor = -1;
  if (&out == &std::cout) descriptor = STDOUT_FILENO;
  if (&out == &std::cerr || &out == &std::clog) descriptor = STDERR_FILENO;
  return descriptor >= 0 && isatty(descriptor) != 0 ? descriptor : -1;
}

size_t columns_of(int terminal) {
  winsize size{};
  return ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// A bar in the room that the text leaves. Its width must not follow the figures', or it would
/// jump.
std::string bar(double share, size_t label_width, size_t columns) {
  constexpr size_t kFigures = 61;
  constexpr size_t kNarrowest = 8;
  constexpr size_t kWidest = 30;
  if (columns < label_width + kFigures + kNarrowest) return "";
  const size_t width = std::min(kWidest, columns - label_width - kFigures);
  std::string filled(static_cast<size_t>(share * width), '=');
  filled.resize(width, ' ');
  return " [" + filled + ']';
}

}  // namespace

std::string detail::format_duration(double seconds) {
  if (seconds < 59.95) return join(std::fixed, std::setprecision(1), seconds, " s");
  const long long whole = std::llround(std::min(seconds, 1e15));
  const auto two_digits = [](long long n) { return join(std::setfill('0'), std::setw(2), n % 60); };
  if (whole < 3600) return join(whole / 60, " min ", two_digits(whole), " s");
  return join(whole / 3600, " h ", two_digits(whole / 60), " min");
}

std::string detail::format_rate(double steps_a_second) {
  const auto decimals = std::setprecision(steps_a_second < 100 ? 1 : 0);
  if (steps_a_second < 1) return join(std::fixed, decimals, 1 / steps_a_second, " s/step");
  return join(std::fixed, decimals, steps_a_second, " steps/s");
}

Progress::Progress(std::string label, size_t steps, size_t done, std::ostream& out)
    : label_(std::move(label)),
      steps_(steps),
      first_(done),
      done_(done),
      out_(out),
      terminal_(terminal_of(out)) {}

Progress::~Progress() {
  if (line_is_open_) out_ << std::endl;
}

void Progress::step(double value, const char* name) {
  recent_sum_ += value;
  ++recent_count_;
  name_ = name;
  step();
}

void Progress::step() {
  if (done_ >= steps_) return;
  ++done_;
  const Clock::time_point now = Clock::now();
  const bool finished = done_ == steps_;
  const bool new_tenth = done_ * 10 / steps_ != (done_ - 1) * 10 / steps_;
  const bool due =
      terminal_ >= 0 ? now - last_printed_ >= 100ms : new_tenth || now - last_printed_ >= 1min;
  if (!due && !finished) return;

  const double seconds = std::max(std::chrono::duration<double>(now - start_).count(), 1e-9);
  const double rate = (done_ - first_) / seconds;
  std::string figures = join(' ', std::setw(3), done_ * 100 / steps_, '%');
  if (recent_count_ > 0) {
    figures +=
        join("  ", name_, ' ', std::showpoint, std::setprecision(5), recent_sum_ / recent_count_);
  }
  figures += join("  ", detail::format_rate(rate), "  ",
                  finished ? "took " + detail::format_duration(seconds)
                           : detail::format_duration((steps_ - done_) / rate) + " left");
  const std::string label = detail::printable(label_);
  if (terminal_ >= 0) {
    // A line that wrapped could not be drawn over.
    const size_t columns = columns_of(terminal_);
    const double share = static_cast<double>(done_) / steps_;
    const std::string line = label + bar(share, detail::count_characters(label), columns) + figures;
    out_ << '\r' << detail::truncated(line, columns - 1) << "\x1B[K";
  } else {
    out_ << label << figures;
  }
  line_is_open_ = terminal_ >= 0 && !finished;
  out_ << (line_is_open_ ? "" : "\n") << std::flush;
  last_printed_ = now;
  recent_sum_ = 0;
  recent_count_ = 0;
}

}  // namespace dynet
