#include "dynet_lite/export/onnx/layouts.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace dynet::onnx_export {
namespace {

using detail::Layout;

/// A layout along a nest of loops.
struct Walk {
  Walk(const Layout& layout, const Ints& loops)
      : offset(layout.offset), extents(loops), strides(loops.size()) {
    if (layout.rank > loops.size()) {
      extents.assign(std::reverse_iterator(layout.extent + layout.rank),
                     std::reverse_iterator(layout.extent));
      strides.resize(extents.size());
    }
    int64_t span = 1;
    for (size_t i = extents.size(); i-- > 0; span *= extents[i])
      strides[i] = extents[i] > 1 ? detail::stride_at(&layout, span) : 0;
    for (size_t i = 0; i < extents.size(); ++i) {
      kept.push_back(strides[i] != 0 ? extents[i] : 1);
      (strides[i] != 0 ? moving : staying).push_back(i);
    }
    std::ranges::sort(moving, std::greater(), [&](int64_t i) { return strides[i]; });
  }

  /// The shape of an operand in which each moving loop takes a range of an axis, if there is one.
  /// It has one more axis, last, of which one element is taken.
  std::optional<Ints> operand_shape(int64_t size) const {
    Ints shape;
    for (const int64_t i : moving) {
      if (size % strides[i] != 0 || offset % size / strides[i] + extents[i] > size / strides[i])
        return std::nullopt;
      shape.push_back(size / strides[i]);
      size = strides[i];
    }
    shape.push_back(size);
    return shape;
  }

  /// The place of each step of the moving loops, in the order of the nest.
  Ints places() const {
    Ints all = {offset};
    for (size_t i = 0; i < kept.size(); ++i) {
      Ints finer;
      for (const int64_t place : all) {
        for (int64_t step = 0; step < kept[i]; ++step) finer.push_back(place + step * strides[i]);
      }
      all = std::move(finer);
    }
    return all;
  }

  int64_t offset;
  Ints extents, strides;
  /// The extents, with 1 where the stride is 0.
  Ints kept;
  /// The loops whose stride is not 0, from the longest stride, and the others.
  Ints moving, staying;
};

}  // namespace

Value read_through(Graph& graph, const Value& x, const Layout* layout, const Ints& loops) {
  if (layout == nullptr) return graph.reshape(x, loops);
  const Walk walk(*layout, loops);
  Value read;
  if (const std::optional<Ints> shape = walk.operand_shape(x.size())) {
    Ints order(shape->size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end() - 1,
              [&](int64_t a, int64_t b) { return walk.moving[a] < walk.moving[b]; });
    const bool is_as_stored =
        std::ranges::is_sorted(order) && Value{"", walk.kept}.size() == x.size();
    read = is_as_stored ? x : graph.reshape(x, *shape);
    for (int64_t axis = 0, span = x.size(); !is_as_stored && axis < std::ssize(*shape); ++axis) {
      span /= (*shape)[axis];
      const int64_t begin = walk.offset / span % (*shape)[axis];
      read = graph.slice(
          read, axis, begin,
          begin + (axis < std::ssize(walk.moving) ? walk.extents[walk.moving[axis]] : 1));
    }
    if (!std::ranges::is_sorted(order)) read = graph.transpose(read, order);
  } else {
    const Value places = graph.ints(walk.places());
    read =
        graph.add("Gather", {graph.reshape(x, {x.size()}), places}, places.shape, {{"axis", -1}});
  }
  read = graph.reshape(read, walk.kept);
  return walk.extents == loops ? read
                               : graph.reshape(graph.expand(read, walk.extents, false), loops);
}

Value sum_through(Graph& graph, const Value& terms, const Layout& layout, int64_t size) {
  const Walk walk(layout, terms.shape);
  Ints summed;
  std::ranges::copy_if(walk.staying, std::back_inserter(summed),
                       [&](int64_t i) { return walk.extents[i] > 1; });
  const Value sums = graph.sum(graph.reshape(terms, walk.extents), summed);
  if (sums.size() == size && walk.operand_shape(size)) {
    Ints order = walk.moving;
    order.insert(order.end(), walk.staying.begin(), walk.staying.end());
    return std::ranges::is_sorted(walk.moving) ? sums : graph.transpose(sums, order);
  }
  const Value places = graph.ints(walk.places());
  return graph.scatter(graph.reshape(sums, places.shape), -1, places, size);
}

}  // namespace dynet::onnx_export
