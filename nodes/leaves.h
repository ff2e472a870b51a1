#pragma once

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/device_manager.h"
#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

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
  std::string as_string(const char* function, Span<std::string> arguments) const override;
  /// Null for a leaf that only lends its shape.
  virtual const float* load(const Load& load) const = 0;

 protected:
  /// A copy of `size()` elements of host memory among the values.
  const float* upload(const Load& load, const void* host) const;

 private:
  Dim dim_;
};

/// The source is the value, which the graph holds.
struct StoredOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// The source is a float that the graph holds. It is an op's constant.
struct ScalarOp final : LeafOp {
  ScalarOp() : LeafOp({1}, &host_device(), DType::kScalar) {}
  const float* load(const Load& load) const override;
};

/// The source is a float that the graph holds. It fills the value.
struct ConstantOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// The source is the user's floats, or for an index the user's unsigned.
struct BoundOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// The source is the user's std::vector<float>.
struct BoundVectorOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// The source is the user's std::vector<unsigned>.
struct BoundIndicesOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// The source is the user's std::vector<std::vector<unsigned>>, with a list for each example.
struct BoundIndexListsOp final : LeafOp {
  using LeafOp::LeafOp;
  const float* load(const Load& load) const override;
};

/// Gives another node its shape and device, and has no value.
struct ShapeOp final : LeafOp {
  ShapeOp(const Dim& dim, Device* where) : LeafOp(dim, where, DType::kShape) {}
  const float* load(const Load& /*load*/) const override { return nullptr; }
};

/// The one way in for a graph's noise. Its source is a DrawOp::Source that the graph holds.
struct DrawOp final : LeafOp {
  struct Source {
    Draw draw;
    /// If false, each load takes the thread's next key.
    bool keeps_key;
  };

  DrawOp() : LeafOp({sizeof(Draw) / sizeof(float)}, &host_device(), DType::kDraw) {}
  const float* load(const Load& load) const override;
};

/// A parameter or a whole table, read in place.
struct ParameterOp final : LeafOp {
  /// The id tells the storage from an earlier one at the same address.
  ParameterOp(ParameterStorageBase* storage, uint64_t id, bool trainable);
  std::string as_string(const char* function, Span<std::string> arguments) const override;
  const float* load(const Load& load) const override;
};

/// Copies lists of indices side by side, after checking that all have that length and are in range.
void copy_lists(Span<std::vector<unsigned>> lists, size_t length, unsigned limit, unsigned* to);

}  // namespace dynet::detail
