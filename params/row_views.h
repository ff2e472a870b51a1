#pragma once

#include <cstddef>
#include <vector>

#include "dynet_lite/devices/tensor.h"
#include "dynet_lite/devices/util/mutex.h"

namespace dynet {

/// The rows of a table, used as a std::vector<Tensor>. A Tensor can be larger than the row that it
/// views, so that vector is made only when an element is first asked for.
class RowViews {
 public:
  RowViews() = default;
  /// The rows lie along the last axis of `whole`.
  explicit RowViews(const Tensor& whole) : whole_(whole) {}
  RowViews(const RowViews& other) : whole_(other.whole_) {}
  RowViews& operator=(const RowViews& other);

  /// The number of rows.
  size_t size() const { return whole_.d.nd > 0 ? whole_.d[whole_.d.nd - 1] : 0; }
  bool empty() const { return size() == 0; }
  /// A view of one row, which does not make the vector.
  Tensor view(size_t row) const;

  /// The vector of all rows, and its usual members.
  std::vector<Tensor>& all() const;
  /// The vector of all rows.
  operator std::vector<Tensor>&() const { return all(); }
  Tensor& operator[](size_t row) const { return all()[row]; }
  Tensor& at(size_t row) const { return all().at(row); }
  Tensor& front() const { return all().front(); }
  Tensor& back() const { return all().back(); }
  Tensor* data() const { return all().data(); }
  std::vector<Tensor>::iterator begin() const { return all().begin(); }
  std::vector<Tensor>::iterator end() const { return all().end(); }

 private:
  Tensor whole_;
  mutable detail::Mutex mutex_;
  mutable std::vector<Tensor> rows_;
};

}  // namespace dynet
