#include "dynet_lite/export/c/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <Eigen/Core>

namespace dynet::detail {
namespace {

constexpr float kLargestByte = 127;

template <class T>
std::vector<T> by_rows(const std::vector<T>& matrix, size_t rows) {
  std::vector<T> turned(matrix.size());
  const size_t columns = matrix.size() / rows;
  for (size_t i = 0; i < matrix.size(); ++i) turned[i % rows * columns + i / rows] = matrix[i];
  return turned;
}

template <class T, class Spell>
void define_array(source::Code& code, const char* type, const std::string& name,
                  const std::vector<T>& items, const Spell& spell) {
  constexpr size_t kLineLength = 84;
  code.line("@ALIGNED static const ", type, ' ', name, '[', items.size(), "] = {");
  std::string line;
  for (const T item : items) {
    if (line.size() > kLineLength) code.line(' ', std::exchange(line, ""));
    line.append(" ").append(spell(item)) += ',';
  }
  code.line(' ', line, "\n};");
}

}  // namespace

StoredWeights::StoredWeights(Span<float> exact, WeightFormat format, Rows rows, std::string origin)
    : values(exact.begin(), exact.end()), format_(format), rows_(rows), origin_(std::move(origin)) {
  if (format == WeightFormat::kInt8) scales_.resize(rows.count);
  for (size_t i = 0; !scales_.empty() && i < values.size(); ++i)
    scales_[row_of(i)] = std::max(scales_[row_of(i)], std::abs(values[i]) / kLargestByte);
  for (size_t i = 0; format != WeightFormat::kFloat32 && i < values.size(); ++i) {
    if (format == WeightFormat::kFloat16) {
      const Eigen::half half(values[i]);
      codes_.push_back(Eigen::numext::bit_cast<uint16_t>(half));
      values[i] = static_cast<float>(half);
    } else if (std::isfinite(values[i])) {
      const float scale = scales_[row_of(i)];
      codes_.push_back(std::isnormal(scale) ? std::lround(values[i] / scale) : 0);
      values[i] = static_cast<float>(codes_[i]) * scale;
    }
    check(std::isfinite(values[i]), origin_, " holds ", exact[i],
          ", which is beyond the format of the weights; export them as float32");
  }
}

StoredWeights::StoredWeights(Span<uint32_t> indices, std::string origin)
    : origin_(std::move(origin)), codes_(indices.begin(), indices.end()) {
  for (const uint32_t index : indices) values.push_back(std::bit_cast<float>(index));
}

StoredWeights StoredWeights::transposed() const {
  const size_t rows = rows_.count;
  StoredWeights turned = *this;
  turned.values = by_rows(values, rows);
  turned.codes_ = by_rows(codes_, rows);
  turned.origin_ += ", by rows";
  turned.rows_.run = values.size() / rows;
  return turned;
}

size_t StoredWeights::bytes() const {
  const size_t each = format_ == WeightFormat::kFloat32   ? 4
                      : format_ == WeightFormat::kFloat16 ? 2
                                                          : 1;
  return values.size() * each + scales_.size() * sizeof(float);
}

void StoredWeights::define(const std::string& name, source::Code& code) const {
  const auto spell_code = [](int64_t number) { return std::to_string(number); };
  code.line("/* ", origin_, " */");
  if (codes_.empty()) return define_array(code, "float", name, values, source::literal);
  if (format_ == WeightFormat::kFloat32)
    return define_array(code, "uint32_t", name, codes_, spell_code);
  if (format_ == WeightFormat::kFloat16)
    return define_array(code, "uint16_t", name, codes_, spell_code);
  define_array(code, "int8_t", name, codes_, spell_code);
  define_array(code, "float", name + "_scales", scales_, source::literal);
}

std::string StoredWeights::element(const std::string& name, const source::Index& index,
                                   const std::string& row) const {
  std::string stored = join(name, '[', index.text(), ']');
  if (codes_.empty()) return stored;
  if (format_ == WeightFormat::kFloat32) return join("@float(", stored, ')');
  if (format_ == WeightFormat::kFloat16) return join("@half(", stored, ')');
  const std::string own =
      !row.empty() ? row : join('(', index.text(), ") / ", rows_.run, " % ", rows_.count);
  return join("((float)", stored, " * ", name, "_scales[", own, "])");
}

}  // namespace dynet::detail
