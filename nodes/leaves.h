#pragma once

#include <algorithm>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/nodes/indices.h"
#include "dynet_lite/nodes/op.h"
#include "dynet_lite/params/storage.h"

namespace dynet::detail {

/// Copies lists of indices side by side, after checking that all have that length and are in range.
inline void copy_lists(Span<std::vector<unsigned>> lists, size_t length, unsigned limit,
                       unsigned* to) {
  for (const std::vector<unsigned>& list : lists) {
    check(list.size() == length, "a list has ", list.size(), " indices; give it ", length);
    check_in_range(list, limit);
    to = std::copy(list.begin(), list.end(), to);
  }
}

/// What a leaf loads its value from, and into.
struct Load {
  /// The node's own host data; each LeafOp says what it is.
  const void* source;
  Device& device;
  Arena& values;
  const Population* population;
};

/// A node without arguments. Leaves load in the order in which they were added, before anything is
/// computed, so that no schedule can change which noise key a node gets.
class LeafOp : public Op {
 public:
  static constexpr Kind kKind = Kind::kLeaf;

  LeafOp(const Dim& dim, Device* where, DType holds = DType::kFloat) : dim_(dim) {
    kind = kKind;
    device = where;
    type = holds;
  }
  /// Indices below `limit`.
  LeafOp(const Dim& dim, uint32_t limit) : LeafOp(dim, &host_device(), DType::kIndex) {
    index_limit = limit;
  }

  Dim dim_forward(Span<Dim> /*xs*/) final { return dim_; }

  std::string as_string(const char* function, Span<std::string> /*arguments*/) const override {
    return join(shape->holds_floats() ? "" : "data of ", function, '(', dim_, ')');
  }

  /// Null for a leaf that only lends its shape.
  virtual const float* load(const Load& load) const = 0;

  /// What a Function needs to know in order to take the leaf out of its graph.
  struct Traits {
    /// Whether it is data of the user's, for which an argument may stand.
    bool is_input = false;
    /// Whether every load gives the same value.
    bool is_constant = false;
    /// The size of the source, if the graph holds that.
    size_t held_bytes = 0;
  };
  virtual Traits traits() const { return {}; }

 protected:
  /// A copy of `size()` elements of host memory among the values.
  const float* upload(const Load& load, const void* host) const {
    float* value = load.values.floats(size());
    load.device.copy(value, host, size() * sizeof(float));
    return value;
  }

 private:
  Dim dim_;
};

/// The source is the value, which the graph holds.
struct StoredOp final : LeafOp {
  using LeafOp::LeafOp;

  const float* load(const Load& load) const override {
    const bool in_place = load.device.type == DeviceType::CPU;
    return in_place ? static_cast<const float*>(load.source) : upload(load, load.source);
  }
  Traits traits() const override {
    return {.is_input = true, .is_constant = true, .held_bytes = size() * sizeof(float)};
  }
};

/// The source is a float that the graph holds. It is an op's constant.
struct ScalarOp final : LeafOp {
  ScalarOp() : LeafOp({1}, &host_device(), DType::kScalar) {}

  const float* load(const Load& load) const override {
    return static_cast<const float*>(load.source);
  }
  Traits traits() const override { return {.is_constant = true, .held_bytes = sizeof(float)}; }
};

/// The source is a float that the graph holds. It fills the value.
struct ConstantOp final : LeafOp {
  using LeafOp::LeafOp;

  const float* load(const Load& load) const override {
    float* value = load.values.floats(size());
    load.device.fill(value, size(), *static_cast<const float*>(load.source));
    return value;
  }
  Traits traits() const override { return {.is_constant = true, .held_bytes = sizeof(float)}; }
};

/// The source is in the user's memory, and is read at each load.
struct BoundLeafOp : LeafOp {
  using LeafOp::LeafOp;
  Traits traits() const final { return {.is_input = true}; }
};

/// The source is the user's floats, or for an index the user's unsigned.
struct BoundOp final : BoundLeafOp {
  using BoundLeafOp::BoundLeafOp;

  const float* load(const Load& load) const override {
    if (type == DType::kIndex)
      check_in_range({static_cast<const unsigned*>(load.source), size()}, index_limit);
    return upload(load, load.source);
  }
};

/// The source is the user's std::vector<float>.
struct BoundVectorOp final : BoundLeafOp {
  using BoundLeafOp::BoundLeafOp;

  const float* load(const Load& load) const override {
    const auto& values = *static_cast<const std::vector<float>*>(load.source);
    check(values.size() >= size(), "the bound vector has ", values.size(), " values but ", dim(),
          " needs ", size(), "; fill it before forward");
    return upload(load, values.data());
  }
};

/// The source is the user's std::vector<unsigned>.
struct BoundIndicesOp final : BoundLeafOp {
  using BoundLeafOp::BoundLeafOp;

  const float* load(const Load& load) const override {
    const auto& indices = *static_cast<const std::vector<unsigned>*>(load.source);
    check(indices.size() == size(), "the bound vector has ", indices.size(), " indices but needs ",
          size(), "; fill it before forward");
    check_in_range(indices, index_limit);
    return upload(load, indices.data());
  }
};

/// The source is the user's std::vector<std::vector<unsigned>>, with a list for each example.
struct BoundIndexListsOp final : BoundLeafOp {
  using BoundLeafOp::BoundLeafOp;

  const float* load(const Load& load) const override {
    const auto& lists = *static_cast<const std::vector<std::vector<unsigned>>*>(load.source);
    check(lists.size() == dim().bd, "the bound vector has ", lists.size(), " lists but needs ",
          dim().bd, "; fill it before forward");
    float* value = load.values.floats(size());
    copy_lists(lists, dim().batch_size(), index_limit, reinterpret_cast<unsigned*>(value));
    return value;
  }
};

/// Gives another node its shape and device, and has no value.
struct ShapeOp final : LeafOp {
  ShapeOp(const Dim& dim, Device* where) : LeafOp(dim, where, DType::kShape) {}
  const float* load(const Load& /*load*/) const override { return nullptr; }
  Traits traits() const override { return {.is_constant = true}; }
};

/// The one way in for a graph's noise. Its source is a DrawOp::Source that the graph holds.
struct DrawOp final : LeafOp {
  struct Source {
    Draw draw;
    /// If false, each load takes the thread's next key.
    bool keeps_key;
  };

  DrawOp() : LeafOp({kDrawWords}, &host_device(), DType::kDraw) {}

  const float* load(const Load& load) const override {
    auto& source = *static_cast<Source*>(const_cast<void*>(load.source));
    if (!source.keeps_key) source.draw.key = next_noise_key();
    return reinterpret_cast<const float*>(&source.draw);
  }
  Traits traits() const override { return {.held_bytes = sizeof(Source)}; }
};

/// A parameter or a whole table, read in place.
struct ParameterOp final : LeafOp {
  /// The id tells the storage from an earlier one at the same address.
  ParameterOp(ParameterStorageBase* storage, uint64_t /*id*/, bool trainable)
      : LeafOp(storage->whole_dim(), storage->device) {
    parameter = storage;
    trains = trainable;
  }

  std::string as_string(const char* function, Span<std::string> /*arguments*/) const override {
    return join(function, '(', parameter->name, ' ', dim(), ')');
  }

  const float* load(const Load& load) const override {
    parameter->mark_read(trains);
    const float* stored = parameter->whole_values().v;
    if (parameter->pending_decay == 1) return stored;
    float* decayed = load.values.floats(size());
    scale(load.device, stored, parameter->pending_decay, decayed, size());
    return decayed;
  }
};

}  // namespace dynet::detail
