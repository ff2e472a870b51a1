#pragma once

#include <algorithm>
#include <cmath>
#include <fstream>
#include <locale>
#include <stdexcept>
#include <string>
#include <vector>

#include <dynet_lite/es.h>

namespace control {

/// A chart of the mean and the best reward of each generation.
class LearningCurve {
 public:
  LearningCurve(const std::vector<dynet::ESStats>& history, double goal)
      : history_(history), goal_(goal), low_(goal), high_(goal) {
    for (const dynet::ESStats& stats : history) {
      if (std::isnan(stats.mean)) continue;
      low_ = std::min(low_, stats.mean);
      high_ = std::max(high_, stats.best);
    }
    tick_ = tick_for(high_ > low_ ? high_ - low_ : 1);
    low_ = std::floor(low_ / tick_) * tick_;
    high_ = std::max(std::ceil(high_ / tick_) * tick_, low_ + tick_);
  }

  /// The title goes into the file as it is, so it must hold no markup.
  void write_svg(const std::string& path, const char* title) const {
    std::ofstream out(path);
    out.imbue(std::locale::classic());
    out << "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='380' "
           "font-family='sans-serif' font-size='12'>\n"
        << "<rect width='640' height='380' fill='white'/>\n";
    label(out, kLeft, 24, "start", title, "black");
    draw_axes(out);
    rule(out, goal_, "stroke='#555' stroke-dasharray='5 4'");
    curve(out, &dynet::ESStats::best, "#d95f02");
    curve(out, &dynet::ESStats::mean, "#1f62b4");
    label(out, kRight, 24, "end", "- - goal", "#555");
    label(out, kRight - 65, 24, "end", "best member", "#d95f02");
    label(out, kRight - 165, 24, "end", "population mean", "#1f62b4");
    out << "</svg>\n";
    if (!out.flush()) throw std::runtime_error("cannot write " + path);
  }

 private:
  static constexpr double kLeft = 70, kRight = 615, kTop = 40, kBottom = 330;

  /// 1, 2 or 5 times a power of ten, such that at most eight cover the range.
  static double tick_for(double range) {
    const double unit = std::pow(10, std::floor(std::log10(range / 8)));
    for (const double multiple : {1, 2, 5}) {
      if (range <= 8 * multiple * unit) return multiple * unit;
    }
    return 10 * unit;
  }

  double x_of(size_t generation) const {
    return kLeft + (kRight - kLeft) * generation / std::max<size_t>(history_.size(), 1);
  }
  double y_of(double reward) const {
    return kBottom - (kBottom - kTop) * (reward - low_) / (high_ - low_);
  }

  template <class Text>
  static void label(std::ostream& out, double x, double y, const char* anchor, const Text& text,
                    const char* colour = "#333") {
    out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "' fill='" << colour
        << "'>" << text << "</text>\n";
  }

  void rule(std::ostream& out, double reward, const char* style) const {
    out << "<path d='M" << kLeft << ' ' << y_of(reward) << 'H' << kRight << "' " << style << "/>\n";
  }

  void draw_axes(std::ostream& out) const {
    for (long i = std::lround(low_ / tick_); i <= std::lround(high_ / tick_); ++i) {
      rule(out, i * tick_, "stroke='#ddd'");
      label(out, kLeft - 8, y_of(i * tick_) + 4, "end", i * tick_);
    }
    const auto stride = static_cast<size_t>(tick_for(std::max<size_t>(history_.size(), 9)));
    for (size_t generation = 0; generation <= history_.size(); generation += stride) {
      label(out, x_of(generation), kBottom + 18, "middle", generation);
    }
    label(out, (kLeft + kRight) / 2, kBottom + 38, "middle", "generation");
    out << "<g transform='rotate(-90)'>\n";
    label(out, -(kTop + kBottom) / 2, 20, "middle", "episode reward");
    out << "</g>\n";
  }

  void curve(std::ostream& out, double dynet::ESStats::*value, const char* colour) const {
    out << "<polyline fill='none' stroke-width='1.5' stroke='" << colour << "' points='";
    for (size_t generation = 0; generation < history_.size(); ++generation) {
      const double reward = history_[generation].*value;
      if (!std::isnan(reward)) out << x_of(generation) << ',' << y_of(reward) << ' ';
    }
    out << "'/>\n";
  }

  const std::vector<dynet::ESStats>& history_;
  double goal_, low_, high_, tick_;
};

}  // namespace control
