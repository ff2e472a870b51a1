#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <ostream>
#include <sstream>

#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

constexpr size_t kMostPrinted = 1000;
constexpr size_t kGap = SIZE_MAX;

/// The positions to print along an axis, with kGap for those that are left out.
std::vector<size_t> shown(size_t extent, bool elides) {
  constexpr size_t kEdge = 3;
  std::vector<size_t> positions;
  for (size_t i = 0; i < extent; ++i) {
    const bool skips = elides && i == kEdge && extent > 2 * kEdge + 1;
    positions.push_back(skips ? kGap : i);
    if (skips) i = extent - kEdge - 1;
  }
  return positions;
}

void print_matrix(std::ostream& out, const float* values, const Dim& dim, bool elides) {
  const std::vector<size_t> columns = shown(dim.cols(), elides);
  std::vector<std::string> cells;
  size_t width = 0;
  for (const size_t row : shown(dim.rows(), elides)) {
    for (const size_t column : columns) {
      std::ostringstream cell;
      cell.copyfmt(out);
      row == kGap || column == kGap ? cell << "..." : cell << values[column * dim.rows() + row];
      width = std::max(width, cells.emplace_back(cell.str()).size());
    }
  }
  for (size_t i = 0; i < cells.size(); ++i)
    out << (i % columns.size() == 0 ? '\n' : ' ') << std::setw(static_cast<int>(width)) << cells[i];
}

/// As "[:,:,1,0]".
std::string label_of(const Dim& dim, size_t matrix) {
  std::string label = "[:,:";
  for (unsigned axis = 2; axis < dim.nd; matrix /= dim[axis++])
    label += detail::join(',', matrix % dim[axis]);
  return label + ']';
}

std::ostream& print_tensor(std::ostream& out, const Tensor& tensor, size_t most) {
  const std::vector<real> values = as_vector(tensor);
  if (values.size() <= 1) return values.empty() ? out : out << values[0];
  const Dim& dim = tensor.d;
  const bool elides = values.size() > most;
  const size_t size = size_t{dim.rows()} * dim.cols();
  const size_t matrices = dim.batch_size() / size;
  out << detail::join(dim);
  for (const size_t example : shown(dim.bd, elides)) {
    if (dim.bd > 1) out << '\n' << (example == kGap ? "..." : detail::join("example ", example));
    if (example == kGap) continue;
    for (const size_t matrix : shown(matrices, elides)) {
      if (matrices > 1) out << '\n' << (matrix == kGap ? "..." : label_of(dim, matrix));
      if (matrix != kGap)
        print_matrix(out, &values[(example * matrices + matrix) * size], dim, elides);
    }
  }
  return out;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return print_tensor(out, tensor, kMostPrinted);
}

std::string detail::in_full(const Tensor& tensor) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  print_tensor(text, tensor, SIZE_MAX);
  return text.str();
}

}  // namespace dynet
