#pragma once

#include <string>
#include <vector>

#include "dynet_lite/devices/source/trace_writer.h"
#include "dynet_lite/export/frozen/weight_format.h"

namespace dynet::detail {

/// A constant array of an exported C file, as it is stored there.
class StoredWeights {
 public:
  /// Which elements share a scale: element i is in row `i / run % count`.
  struct Rows {
    size_t run, count;
  };

  /// Throws an OpFailure if the format cannot hold a value. `origin` is for a comment.
  StoredWeights(Span<float> exact, WeightFormat format, Rows rows, std::string origin);

  /// Indices, which lie among floats as their bits.
  StoredWeights(Span<uint32_t> indices, std::string origin);

  /// Whether it is a matrix of that many rows, with its scales by those.
  bool has_rows(size_t count) const { return rows_.run == 1 && rows_.count == count; }
  /// The same weights of such a matrix, stored row after row.
  StoredWeights transposed() const;
  /// The position of an element of `values`. It is too large for any other address.
  size_t offset_of(const float* element) const {
    return (reinterpret_cast<uintptr_t>(element) - reinterpret_cast<uintptr_t>(values.data())) /
           sizeof(float);
  }
  size_t bytes() const;
  void define(const std::string& name, source::Code& code) const;
  /// An element as a float. `row` is its row, or is empty if that is not at hand.
  std::string element(const std::string& name, const source::Index& index,
                      const std::string& row) const;

  /// What the stored numbers stand for.
  std::vector<float> values;

 private:
  size_t row_of(size_t i) const { return i / rows_.run % rows_.count; }

  WeightFormat format_ = WeightFormat::kFloat32;
  Rows rows_{};
  std::string origin_;
  /// The stored integers. Float32 has none, unless they are indices.
  std::vector<int64_t> codes_;
  std::vector<float> scales_;
};

}  // namespace dynet::detail
