#include "dynet_lite/devices/dim.h"

#include <algorithm>
#include <functional>
#include <istream>
#include <numeric>
#include <ostream>
#include <string>

#include "dynet_lite/devices/util/error.h"

namespace dynet {

using detail::require;

namespace {

/// Digits alone: a stream's own parser would take the comma for a thousands separator.
bool read_extent(std::istream& in, unsigned& extent) {
  size_t value = 0;
  bool any = false;
  while (in.peek() >= '0' && in.peek() <= '9' && value <= detail::kMaxTensorSize) {
    value = value * 10 + (in.get() - '0');
    any = true;
  }
  extent = static_cast<unsigned>(value);
  return any && value <= detail::kMaxTensorSize;
}

bool skip(std::istream& in, char expected) { return in.peek() == expected && in.ignore(); }

bool read_dim(std::istream& in, Dim& dim) {
  if (!skip(in >> std::ws, '{')) return false;
  while (in.peek() != '}' && in.peek() != 'X') {
    if (dim.nd == DYNET_MAX_TENSOR_DIM || (dim.nd > 0 && !skip(in, ','))) return false;
    if (!read_extent(in, dim.d[dim.nd++])) return false;
  }
  if (skip(in, 'X') && !read_extent(in, dim.bd)) return false;
  return skip(in, '}');
}

}  // namespace

Dim::Dim(const std::vector<long>& axes, unsigned batch) : bd(batch) {
  for (const long extent : axes) {
    require(extent >= 0 && static_cast<size_t>(extent) <= detail::kMaxTensorSize,
            "Dim: an axis cannot have extent ", extent, "; use 1 to ", detail::kMaxTensorSize);
    add_dim(static_cast<unsigned>(extent));
  }
}

void Dim::reject_axis_count(size_t count) {
  detail::fail("Dim: ", count, " axes are too many; use at most ", DYNET_MAX_TENSOR_DIM);
}

unsigned Dim::sum_dims() const { return std::accumulate(d, d + nd, 0U); }

unsigned Dim::num_nonone_dims() const { return nd - std::count(d, d + nd, 1U); }

Dim Dim::truncate() const {
  Dim result = *this;
  while (result.nd > 1 && result.d[result.nd - 1] == 1) --result.nd;
  return result;
}

Dim Dim::single_batch() const {
  Dim result = *this;
  result.bd = 1;
  return result;
}

Dim Dim::transpose() const {
  require(nd <= 2, "Dim::transpose: ", *this, " has more than two axes");
  return Dim({cols(), rows()}, bd);
}

void Dim::resize(unsigned count) {
  if (count > DYNET_MAX_TENSOR_DIM) reject_axis_count(count);
  while (nd < count) d[nd++] = 1;
  nd = count;
}

void Dim::set(unsigned axis, unsigned extent) {
  require(axis < nd || extent == 1, "Dim::set: ", *this, " has no axis ", axis,
          "; resize it first");
  require(extent > 0, "Dim::set: axis ", axis, " of ", *this, " cannot have extent 0");
  if (axis < nd) d[axis] = extent;
}

void Dim::insert_dim(unsigned axis, unsigned extent) {
  require(axis <= nd, "Dim::insert_dim: axis ", axis, " lies past the end of ", *this);
  add_dim(extent);
  std::rotate(d + axis, d + nd - 1, d + nd);
}

void Dim::delete_dim(unsigned axis) {
  require(axis < nd, "Dim::delete_dim: ", *this, " has no axis ", axis);
  std::copy(d + axis + 1, d + nd, d + axis);
  if (--nd == 0) add_dim(1);
}

void Dim::delete_dims(std::vector<unsigned> axes, bool reduce_batch) {
  std::sort(axes.begin(), axes.end(), std::greater<>());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  for (const unsigned axis : axes) delete_dim(axis);
  if (reduce_batch) bd = 1;
}

void Dim::print_profile(std::ostream& out) const { out << single_batch(); }

bool operator==(const Dim& a, const Dim& b) {
  return a.nd == b.nd && a.bd == b.bd && std::equal(a.d, a.d + a.nd, b.d);
}

std::ostream& operator<<(std::ostream& out, const Dim& dim) {
  std::string text = "{";
  for (unsigned i = 0; i < dim.nd; ++i) {
    if (i > 0) text += ',';
    text += std::to_string(dim.d[i]);
  }
  if (dim.bd != 1) text.append("X").append(std::to_string(dim.bd));
  return out << text + '}';
}

std::ostream& operator<<(std::ostream& out, const std::vector<Dim>& dims) {
  out << '[';
  for (size_t i = 0; i < dims.size(); ++i) out << (i > 0 ? " " : "") << dims[i];
  return out << ']';
}

std::istream& operator>>(std::istream& in, Dim& dim) {
  Dim parsed;
  if (read_dim(in, parsed)) {
    dim = parsed;
  } else {
    in.setstate(std::ios::failbit);
  }
  return in;
}

size_t detail::checked_size(const Dim& dim) {
  size_t size = dim.bd;
  for (unsigned i = 0; i < dim.nd && size <= kMaxTensorSize; ++i) size *= dim.d[i];
  check(size > 0, "the shape ", dim, " is empty; give every axis an extent of 1 or more");
  check(size <= kMaxTensorSize, "the shape ", dim, " is too large; a tensor holds at most ",
        kMaxTensorSize, " elements");
  return size;
}

size_t detail::checked_size(const char* op, const Dim& dim) {
  return in_op(op, [&] { return checked_size(dim); });
}

size_t detail::checked_weight_count(const char* op, const Dim& dim) {
  Dim filled = dim;
  std::replace(filled.d, filled.d + filled.nd, 0U, 1U);
  checked_size(op, filled);
  return dim.size();
}

bool detail::same_axes(const Dim& a, const Dim& b) {
  for (unsigned i = 0; i < std::max(a.nd, b.nd); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace dynet
