#pragma once

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace dynet {

/// What Metrics::write_svg draws.
struct ChartOptions {
  std::string title{};
  /// The name of the vertical axis.
  std::string y_label{};
  /// The series to draw; all of them if it is empty.
  std::vector<std::string> series{};
  /// Whether the vertical axis is logarithmic. It then leaves out values of 0 or less.
  bool log_scale = false;
  /// Where to draw a dashed line.
  std::optional<double> goal{};
};

/// Named series of numbers, such as a loss at each step and an accuracy at each epoch's last.
class Metrics {
 public:
  /// A value, and the step or epoch that it belongs to.
  struct Point {
    double x, value;
  };
  /// All the values that were added under one name.
  struct Series {
    std::string name;
    /// Sorted by x.
    std::vector<Point> points;
  };

  /// Makes an empty set of series. `x_name` says what x counts.
  explicit Metrics(std::string x_name = "step") : x_name_(std::move(x_name)) {}

  /// Records a value, in place of any that the series has at that x. Only x must be finite.
  void add(const std::string& name, double x, double value);
  /// All the series, in the order in which they first got a value.
  const std::vector<Series>& series() const { return series_; }
  /// What x counts, as the constructor was told.
  const std::string& x_name() const { return x_name_; }

  /// Writes a CSV file, with a row for each x and a column for each series. A gap is an empty cell.
  void write_csv(const std::string& path) const;
  /// Writes an SVG chart of the series, with a gap where a value is not finite.
  void write_svg(const std::string& path, const ChartOptions& options = {}) const;

  /// Writes all the series to a stream, as a Checkpoint asks.
  void save(std::ostream& out) const;
  /// Replaces the series by those that `save` wrote. If it throws, nothing has changed.
  void populate(std::istream& in);

 private:
  std::string x_name_;
  std::vector<Series> series_;
  /// Where each name is in `series_`.
  std::map<std::string, size_t> index_of_;
};

}  // namespace dynet
