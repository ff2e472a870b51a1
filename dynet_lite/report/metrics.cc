#include "dynet_lite/report/metrics.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <limits>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/printable.h"

namespace dynet {

using detail::require;

namespace {

constexpr const char* kStateTag = "metrics-1";

/// The shortest spelling that reads back as the same number, with whole numbers in full.
template <class Number>
std::string shortest_text(Number number) {
  if (std::isnan(number)) return "nan";
  std::array<char, 32> text;
  char* const last = text.data() + text.size();
  const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
  const auto result = whole ? std::to_chars(text.data(), last, number, std::chars_format::fixed)
                            : std::to_chars(text.data(), last, number);
  return {text.data(), result.ptr};
}

/// Most values began as floats, and 0.1f is 0.10000000149011612 as a double.
std::string value_cell(double value) {
  const bool is_float = std::abs(value) < 1e15 && static_cast<float>(value) == value;
  return is_float ? shortest_text(static_cast<float>(value)) : shortest_text(value);
}

/// In quotes, with `escape` before each quote and each `escape`. std::quoted goes through a stream
/// of its own, which hides a lack of memory.
std::string in_quotes(const std::string& text, char escape) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == escape) quoted += escape;
    quoted += c;
  }
  return quoted + '"';
}

/// As RFC 4180 has it. An apostrophe keeps a spreadsheet from taking a name for a formula.
std::string name_cell(const std::string& name) {
  std::string text = detail::printable(name);
  const size_t formula = text.find_first_of("=+-@");
  if (formula != std::string::npos && formula == text.find_first_not_of(' ')) text = '\'' + text;
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return in_quotes(text, '"');
}

void require_state(bool condition) {
  require<std::runtime_error>(condition,
                              "Metrics: the saved state is cut short, or not a Metrics'");
}

template <class Number>
Number read_number(std::istream& in) {
  std::string word;
  in >> word;
  const std::optional<Number> number = detail::parse_exact<Number>(word);
  require_state(in.get() == ' ' && number);
  return number.value_or(0);
}

}  // namespace

void Metrics::add(const std::string& name, double x, double value) {
  require(std::isfinite(x), "Metrics::add: the x of \"", name, "\" is ", x, "; give a finite one");
  const auto known = index_of_.find(name);
  if (known == index_of_.end()) {
    std::map<std::string, size_t> new_entry{{name, series_.size()}};
    series_.push_back({name, {{x, value}}});
    index_of_.merge(new_entry);  // It cannot fail, as an insert could.
    return;
  }
  std::vector<Point>& points = series_[known->second].points;
  const auto place = std::ranges::lower_bound(points, x, {}, &Point::x);
  if (place != points.end() && place->x == x) {
    place->value = value;
  } else {
    points.insert(place, {x, value});
  }
}

void Metrics::write_csv(const std::string& path) const {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  std::vector<size_t> written(series_.size());
  const auto next_x = [&](size_t i) {
    return written[i] < series_[i].points.size() ? series_[i].points[written[i]].x : kNone;
  };
  std::string csv = name_cell(x_name_);
  for (const Series& series : series_) csv += ',' + name_cell(series.name);
  while (true) {
    csv += '\n';
    double x = kNone;
    for (size_t i = 0; i < series_.size(); ++i) x = std::min(x, next_x(i));
    if (x == kNone) break;
    csv += shortest_text(x);
    for (size_t i = 0; i < series_.size(); ++i) {
      csv += ',';
      if (next_x(i) == x) csv += value_cell(series_[i].points[written[i]++].value);
    }
  }
  detail::write_file(path, csv);
}

void Metrics::save(std::ostream& out) const {
  out << kStateTag << ' ' << std::to_string(series_.size()) << ' ';
  for (const auto& [name, points] : series_) {
    out << in_quotes(name, '\\') << ' ' << std::to_string(points.size()) << ' ';
    for (const auto& [x, value] : points)
      out << shortest_text(x) << ' ' << shortest_text(value) << ' ';
  }
  require<std::runtime_error>(!out.flush().fail(),
                              "Metrics::save: the stream could not be written");
}

void Metrics::populate(std::istream& in) {
  std::string word;
  require_state(in >> word && word == kStateTag);
  Metrics saved;
  for (auto series = read_number<size_t>(in); series > 0; --series) {
    in >> std::quoted(word);
    for (auto points = read_number<size_t>(in); points > 0; --points) {
      const auto x = read_number<double>(in);
      saved.add(word, x, read_number<double>(in));
    }
  }
  series_ = std::move(saved.series_);
  index_of_ = std::move(saved.index_of_);
}

}  // namespace dynet
