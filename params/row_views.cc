#include "dynet_lite/params/row_views.h"

#include <mutex>

namespace dynet {

RowViews& RowViews::operator=(const RowViews& other) {
  if (this == &other) return *this;
  whole_ = other.whole_;
  rows_.clear();
  return *this;
}

Tensor RowViews::view(size_t row) const {
  Tensor view = whole_;
  --view.d.nd;
  view.v += row * view.d.size();
  return view;
}

std::vector<Tensor>& RowViews::all() const {
  const std::lock_guard lock(mutex_);
  if (rows_.empty()) {
    rows_.reserve(size());
    for (size_t row = 0; row < size(); ++row) rows_.push_back(view(row));
  }
  return rows_;
}

}  // namespace dynet
