// Metrics as a line chart in SVG.

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <limits>
#include <span>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/printable.h"
#include "dynet_lite/report/metrics.h"

namespace dynet {

using detail::join;

namespace {

using Point = Metrics::Point;
using Series = Metrics::Series;

constexpr double kWidth = 720, kLeft = 90, kRight = 690, kTop = 44, kBottom = 340;
constexpr double kLegendTop = kBottom + 62, kLineHeight = 18;
/// Of a glyph, generously.
constexpr double kLetterWidth = 7;
/// Okabe and Ito's, which stay apart for the colour-blind. Further series repeat them, dashed.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

/// Maps numbers to pixels, between ticks at round numbers.
class Axis {
 public:
  struct Tick {
    double number;
    std::string label;
  };

  Axis(double first_pixel, double last_pixel, bool logarithmic)
      : first_pixel_(first_pixel), last_pixel_(last_pixel), logarithmic_(logarithmic) {}

  bool can_plot(double number) const {
    return std::isfinite(number) && (number > 0 || !logarithmic_);
  }
  void include(double number) {
    if (!can_plot(number)) return;
    low_ = std::min(low_, scaled(number));
    high_ = std::max(high_, scaled(number));
    integers_only_ = integers_only_ && number == std::trunc(number);
  }

  /// Fixes the range. With `to_ticks`, it grows until it ends on a tick.
  std::vector<Tick> choose_ticks(bool to_ticks) {
    if (low_ > high_) {
      low_ = 0;
      high_ = 1;
    }
    const double magnitude = std::max(std::abs(low_), std::abs(high_));
    if (high_ - low_ <= std::max(magnitude * 1e-7, 1 / kLargest)) {
      const double margin = magnitude > 1 / kLargest ? magnitude / 10 : 1;
      low_ -= margin;
      high_ += margin;
    }
    double step = round_step((high_ - low_) / 7);
    if (logarithmic_ || (integers_only_ && high_ - low_ >= 1)) step = std::max(step, 1.0);
    if (to_ticks) {
      low_ = std::floor(low_ / step) * step;
      high_ = std::ceil(high_ / step) * step;
    }
    // Enough to tell neighbours apart, and to write 100000 in full.
    const double digits = std::log10(std::max({magnitude, std::abs(low_), step}) / step) + 2;
    const int precision = std::max(6, static_cast<int>(digits));
    std::vector<Tick> ticks;
    for (auto i = std::llround(std::ceil(low_ / step - 1e-6)); i <= high_ / step + 1e-6; ++i) {
      const double number = logarithmic_ ? std::pow(10, i * step) : i * step;
      if (can_plot(number)) ticks.push_back({number, join(std::setprecision(precision), number)});
    }
    return ticks;
  }

  /// To a tenth of a pixel.
  double pixel(double number) const {
    const double share = (scaled(number) - low_) / (high_ - low_);
    return std::round(10 * std::lerp(first_pixel_, last_pixel_, share)) / 10;
  }

 private:
  /// Leaves room for differences and margins.
  static constexpr double kLargest = 1e300;

  /// 1, 2 or 5 times a power of ten.
  static double round_step(double least) {
    const double unit = std::pow(10, std::floor(std::log10(least)));
    for (const double multiple : {1, 2, 5}) {
      if (least <= multiple * unit) return multiple * unit;
    }
    return 10 * unit;
  }
  double scaled(double number) const {
    return logarithmic_ ? std::log10(number) : std::clamp(number, -kLargest, kLargest);
  }

  double first_pixel_, last_pixel_;
  bool logarithmic_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -low_;
  bool integers_only_ = true;
};

/// User's text, cut to fit in `room` pixels.
std::string label(double x, double y, const std::string& text, double room, const char* style) {
  const auto length = static_cast<size_t>(room / kLetterWidth);
  return join("<text x='", x, "' y='", y, "' ", style, '>',
              detail::escape_xml(detail::truncated(text, length)), "</text>\n");
}

std::string horizontal_line(double from_x, double to_x, double y, const std::string& style) {
  return join("<path d='M", from_x, ' ', y, 'H', to_x, "' ", style, "/>\n");
}

/// A path through visible points, with M4 downsampling: a column of pixels keeps its first, lowest,
/// highest and last point. That looks the same, and the file stays small however long the run was.
std::string polyline(std::span<const Point> points, const Axis& x, const Axis& y) {
  std::string path;
  for (auto first = points.begin(); first != points.end();) {
    const double column = std::floor(x.pixel(first->x));
    const auto end = std::partition_point(
        first, points.end(), [&](const Point& point) { return x.pixel(point.x) < column + 1; });
    const auto [low, high] = std::ranges::minmax_element(first, end, {}, &Point::value);
    const std::array samples = {first, std::min(low, high), std::max(low, high), end - 1};
    for (size_t i = 0; i < samples.size(); ++i) {
      if (i > 0 && samples[i] == samples[i - 1]) continue;
      path +=
          join(path.empty() ? 'M' : 'L', x.pixel(samples[i]->x), ' ', y.pixel(samples[i]->value));
    }
    first = end;
  }
  return path;
}

std::string curve(const Series& series, const Axis& x, const Axis& y, const std::string& style) {
  const auto visible = [&](const Point& point) { return y.can_plot(point.value); };
  const auto last = series.points.end();
  std::string lines;
  std::string dots;
  for (auto first = std::find_if(series.points.begin(), last, visible); first != last;) {
    const auto end = std::find_if_not(first, last, visible);
    const std::string path = polyline({first, end}, x, y);
    if (end - first > 1) {
      lines += path;
    } else {
      dots += path + "h.01";  // With round caps, a line this short is a dot.
    }
    first = std::find_if(end, last, visible);
  }
  return join("<g fill='none' stroke-linejoin='round' ", style, "><path d='", lines, "'/><path d='",
              dots, "' stroke-width='5' stroke-linecap='round'/></g>\n");
}

/// Entries side by side, in as many rows as they need.
struct Legend {
  void add(const std::string& name, const std::string& style) {
    constexpr double kSample = 26, kGap = 14;
    const double width = kSample + kLetterWidth * detail::count_characters(name);
    if (x > kLeft && x + width > kRight) {
      x = kLeft;
      y += kLineHeight;
    }
    svg += horizontal_line(x, x + kSample - 6, y - 4, style + " stroke-width='3'");
    svg += label(x + kSample, y, name, kRight - kLeft - kSample, "");
    x += width + kGap;
  }

  std::string svg;
  double x = kLeft, y = kLegendTop;
};

std::vector<const Series*> select_series(const std::vector<Series>& all,
                                         const std::vector<std::string>& names) {
  std::vector<const Series*> result;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &Series::name);
    detail::require(found != all.end(), "Metrics::write_svg: there is no series \"", name,
                    "\"; add a value to it first");
    result.push_back(&*found);
  }
  if (!names.empty()) return result;
  for (const Series& series : all) result.push_back(&series);
  return result;
}

}  // namespace

void Metrics::write_svg(const std::string& path, const ChartOptions& options) const {
  const std::vector<const Series*> drawn = select_series(series_, options.series);
  Axis x(kLeft, kRight, false);
  Axis y(kBottom, kTop, options.log_scale);
  for (const Series* series : drawn) {
    for (const Point& point : series->points) {
      x.include(point.x);
      y.include(point.value);
    }
  }
  if (options.goal) y.include(*options.goal);

  constexpr const char* kCentred = "text-anchor='middle'";
  std::string svg = label(kLeft, 26, options.title, (kRight - kLeft) * 0.8, "font-size='15'");
  for (const auto& [number, text] : y.choose_ticks(/*to_ticks=*/true)) {
    svg += horizontal_line(kLeft, kRight, y.pixel(number), "stroke='#ddd'");
    svg += label(kLeft - 8, y.pixel(number) + 4, text, kWidth, "text-anchor='end'");
  }
  for (const auto& [number, text] : x.choose_ticks(/*to_ticks=*/false)) {
    svg += join("<path d='M", x.pixel(number), ' ', kBottom, "v5' stroke='#999'/>\n");
    svg += label(x.pixel(number), kBottom + 19, text, kWidth, kCentred);
  }
  svg += label((kLeft + kRight) / 2, kBottom + 38, x_name_, kRight - kLeft, kCentred);
  svg += label(-(kTop + kBottom) / 2, 18, options.y_label, kBottom - kTop,
               "text-anchor='middle' transform='rotate(-90)'");

  Legend legend;
  for (size_t i = 0; i < drawn.size(); ++i) {
    const std::string style = join("stroke='", kColours[i % kColours.size()], '\'',
                                   i < kColours.size() ? "" : " stroke-dasharray='7 3'");
    svg += curve(*drawn[i], x, y, style + " stroke-width='1.5'");
    legend.add(drawn[i]->name, style);
  }
  if (options.goal && y.can_plot(*options.goal)) {
    const std::string style = "stroke='#555' stroke-dasharray='4 4'";
    svg += horizontal_line(kLeft, kRight, y.pixel(*options.goal), style);
    legend.add("goal", style);
  }

  const double height = legend.y + kLineHeight;
  detail::write_file(
      path, join("<svg xmlns='http://www.w3.org/2000/svg' width='", kWidth, "' height='", height,
                 "' viewBox='0 0 ", kWidth, ' ', height,
                 "' font-family='sans-serif' font-size='12' fill='#222'>\n",
                 "<rect width='100%' height='100%' fill='white'/>\n", svg, legend.svg, "</svg>\n"));
}

}  // namespace dynet
