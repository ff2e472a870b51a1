#include "dynet_lite/report/parameter_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/formats/printable.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet {

using detail::join;

namespace {

using Row = std::array<std::string, 7>;
/// The others hold numbers, and are aligned on the right.
constexpr size_t kTextColumns = 2;

std::string rounded(double number) {
  return std::isnan(number) ? "nan" : join(std::setprecision(3), number);
}

std::string gradient_cell(const ParameterStorageBase& parameter) {
  if (!parameter.is_updated()) return "frozen";
  if (!parameter.has_grad()) return "none";
  return rounded(std::sqrt(parameter.device->squared_gradient_norm(parameter.touched_part())));
}

Row row_of(const ParameterStorageBase& parameter) {
  const std::vector<float> weights = detail::true_weights(parameter);
  const double count = std::max<size_t>(weights.size(), 1);
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / count;
  double squares = 0;
  float largest = 0;
  for (const float weight : weights) {
    squares += (weight - mean) * (weight - mean);
    largest = std::isnan(weight) ? weight : std::max(largest, std::abs(weight));
  }
  const LookupParameterStorage* table = parameter.table;
  return {detail::printable(parameter.name),
          table ? join(table->values.size(), " x ", table->dim) : join(parameter.whole_dim()),
          join(weights.size()),
          rounded(mean),
          rounded(std::sqrt(squares / count)),
          rounded(largest),
          gradient_cell(parameter)};
}

}  // namespace

std::string parameter_table(const ParameterCollection& model) {
  std::vector<Row> rows = {{"name", "shape", "weights", "mean", "std", "largest", "gradient"}};
  for (const auto& parameter : model.get_storage().all_params) rows.push_back(row_of(*parameter));
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], detail::count_characters(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - detail::count_characters(row[i]), ' ');
      text += i < kTextColumns ? row[i] + padding : padding + row[i];
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
  return join(text, model.parameter_count(), " weights, of which ", model.updated_parameter_count(),
              " are trained\n");
}

}  // namespace dynet
