#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dynet_lite/devices/dim.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/nodes/axes.h"
#include "dynet_lite/nodes/call.h"

namespace dynet {
struct ParameterStorageBase;
}

namespace dynet::detail {

/// All that an op may know of an argument before it runs.
struct Shape {
  /// Indices and noise keys travel as tensors too, so that they batch like anything else.
  bool holds_floats() const { return index_limit == 0; }

  Dim dim;
  uint32_t size;
  /// For indices, a number that all are below; else 0.
  uint32_t index_limit;
  /// Whether it has one value for each member of a population.
  bool varies;
  /// Where the value lies. Indices and keys that the user gives stay on the CPU until they are
  /// read.
  Device* device;
};

/// Tells one node from another among an op's settings; see Op::shared_arguments.
using NodeIdentity = uint64_t;

/// What a node computes. Nodes with the same op, settings and argument shapes share one immutable
/// Op, which is what lets them run as a batch. An Op lives in an arena and is never destroyed.
///
/// An op is written once, for Call::copies consecutive sets of arguments: those are the nodes of a
/// batch, the members of a population, or both.
class Op {
 public:
  enum class Kind : uint8_t {
    kComputed,
    kElementwise,  ///< An ElementwiseOp, which fuses with its like.
    kAffine,       ///< An AffineOp, which may take an ElementwiseOp as its epilogue.
    kView,         ///< Its value is its first argument's memory.
    kLeaf,         ///< A LeafOp.
    kOnDemand,     ///< Reads only leaves, and is computed only if something reads it.
  };

  /// Checks the arguments and gives the shape of the result. It is called once, before anything
  /// else, and may work out what forward and backward will need.
  virtual Dim dim_forward(Span<Dim> xs) = 0;
  /// Writes call.out.
  virtual void forward(Call& call) const;
  /// Writes call.dx(i) for each argument that the call wants.
  virtual void backward(Call& call) const;
  virtual std::string as_string(const std::vector<std::string>& arguments) const;
  /// Of forward, for one copy; for the profile.
  virtual double flops() const { return 0; }

  uint32_t arity() const { return static_cast<uint32_t>(arguments.size()); }
  const Dim& dim() const { return shape->dim; }
  size_t size() const { return shape->size; }
  const Dim& x_dim(size_t i) const { return arguments[i]->dim; }
  size_t x_size(size_t i) const { return arguments[i]->size; }
  bool is_parameter() const { return kind == Kind::kLeaf && parameter != nullptr; }
  bool shares(size_t i) const { return i < 8 && (shared_arguments >> i & 1) != 0; }
  bool takes_once(size_t i) const { return i < 8 && (unexpanded_arguments >> i & 1) != 0; }

  /// The function that the user called.
  const char* name = nullptr;
  Span<const Shape*> arguments;
  const Shape* shape = nullptr;
  /// Numbers the ops of one table from 0.
  uint32_t id = 0;

  // The rest is for a subclass to set, in its constructor or in dim_forward.

  /// Set it to put the result there, rather than with the arguments. The table then makes it the
  /// device that computes the op: that of the result, unless it `needs_host`.
  Device* device = nullptr;
  /// Whether the arguments may lie on other devices than the result.
  bool crosses_devices = false;
  /// Whether it reads its arrays itself, so that the CPU must compute it wherever they lie.
  bool needs_host = false;
  Kind kind = Kind::kComputed;
  /// As bits: arguments that are one node for all copies, such as a weight. The op's settings must
  /// identify that node. Call::x gives it once, and its gradient is summed over the copies.
  uint8_t shared_arguments = 0;
  /// As bits: arguments that Call::x gives once a node if they are the same for all members.
  uint8_t unexpanded_arguments = 0;
  /// Whether the result varies by member even if no argument does.
  bool makes_members = false;
  bool stops_gradient = false;
  /// See Shape::index_limit.
  uint32_t index_limit = 0;
  /// If not 0, the gradients of shared parameters are a product of this many columns a node, and
  /// are worth putting off until many nodes can make one product.
  uint32_t gradient_columns = 0;
  /// The parameter that a leaf stands for, or that an op reads by itself.
  ParameterStorageBase* parameter = nullptr;
  /// Whether `parameter` takes a gradient from this op.
  bool trains = false;

 protected:
  ~Op() = default;

  /// Throws "name: parts...".
  template <class... Parts>
  void check(bool condition, const Parts&... parts) const {
    require(condition, name, ": ", parts...);
  }
  /// The minibatch of the result: that of every argument whose own is not 1.
  unsigned common_batch(Span<Dim> xs) const;
  /// That the indices in argument `i` fit an axis of that extent.
  void check_indices(size_t i, unsigned extent) const;
};

}  // namespace dynet::detail
