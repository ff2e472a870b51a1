#pragma once

#include <cstdint>
#include <string>

#include "dynet_lite/devices/dim.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/nodes/axes.h"
#include "dynet_lite/nodes/call.h"

namespace dynet {
struct ParameterStorageBase;
}

namespace dynet::detail {

/// What the elements of a value are. Each takes four bytes, so one set of moves batches them all.
enum class DType : uint8_t {
  kFloat,
  kIndex,
  kScalar,  ///< A number that the user gave an op. It has no gradient.
  kDraw,    ///< The words of a Draw: a noise key and a distribution.
  kShape,   ///< There are no elements: the node only lends its shape and its device.
  kAny,     ///< Among an op's `argument_types`, stands for all of these.
};

/// All that an op may know of an argument before it runs.
struct Shape {
  bool holds_floats() const { return type == DType::kFloat; }

  Dim dim;
  uint32_t size;
  DType type;
  /// For indices, a number that all are below.
  uint32_t index_limit;
  /// Whether it has one value for each member of a population.
  bool varies;
  /// Where the value lies. What the user gives, unless it is floats, stays on the CPU until it is
  /// read, so that a batch's worth reaches a GPU in one copy.
  Device* device;
};

/// The minibatch of a result: that of every argument whose own is not 1. Throws if those differ.
inline unsigned common_batch(Span<Dim> xs) {
  const Dim* batched = xs.data();
  for (const Dim& x : xs) {
    if (batched->bd == 1) batched = &x;
    check(x.bd == 1 || x.bd == batched->bd, "the minibatches of ", *batched, " and ", x,
          " differ; make them equal, or one of them 1");
  }
  return batched->bd;
}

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
    kOnDemand,     ///< A MemberWeightsOp, which is computed only if something reads it.
  };

  /// Checks the arguments and gives the shape of the result. It is called once, before anything
  /// else, and may work out what forward and backward will need.
  virtual Dim dim_forward(Span<Dim> xs) = 0;
  /// Writes call.out.
  virtual void forward(Call& /*call*/) const {
    refuse<std::logic_error>("it has nothing to compute");
  }
  /// Writes call.dx(i) for each argument that the call wants.
  virtual void backward(Call& /*call*/) const { refuse<std::logic_error>("it has no gradient"); }

  /// Gives a Tracer the primitives of forward. An opaque op that has some overrides it.
  virtual void trace(Call& call) const {
    check(!is_opaque(), "it runs only inside the library; leave it out of the function");
    forward(call);
  }

  /// How a node prints, given the function that added it and the names of its arguments.
  virtual std::string as_string(const char* function, Span<std::string> arguments) const {
    std::string text = join(function, '(');
    for (size_t i = 0; i < arguments.size(); ++i)
      text.append(i > 0 ? ", " : "").append(arguments[i]);
    return text + ')';
  }

  /// Of forward, for one copy; for the profile.
  virtual double flops() const { return 0; }

  /// This op as the subclass that its kind stands for. Throws if it is of another kind.
  template <class Subclass>
  const Subclass& as() const {
    require<std::logic_error>(kind == Subclass::kKind, "Op::as: the op is of another kind");
    return static_cast<const Subclass&>(*this);
  }

  /// Whether this op is of that class, or of one that derives from it.
  template <class Subclass>
  bool is() const {
    return dynamic_cast<const Subclass*>(this) != nullptr;
  }

  uint32_t arity() const { return static_cast<uint32_t>(arguments.size()); }
  const Dim& dim() const { return shape->dim; }
  size_t size() const { return shape->size; }
  const Dim& x_dim(size_t i) const { return arguments[i]->dim; }
  size_t x_size(size_t i) const { return arguments[i]->size; }
  bool is_parameter() const { return kind == Kind::kLeaf && parameter != nullptr; }
  /// Whether it does more than call the device's primitives, so that those cannot stand for it.
  bool is_opaque() const {
    return (needs_host && kind != Kind::kElementwise) || parameter != nullptr;
  }
  bool shares(size_t i) const { return i < 8 && (shared_arguments >> i & 1) != 0; }
  bool takes_once(size_t i) const { return i < 8 && (unexpanded_arguments >> i & 1) != 0; }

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
  /// Whether it takes as long for one member as for kMemberLanes.
  bool runs_in_lanes = false;
  /// Whether it may give another result on the same arguments, as a user's node may.
  bool has_state = false;
  bool stops_gradient = false;
  /// What the first three arguments must hold. The last entry also serves any later ones.
  DType argument_types[3] = {DType::kFloat, DType::kFloat, DType::kFloat};
  /// What the result holds, and for indices a number that all are below.
  DType type = DType::kFloat;
  uint32_t index_limit = 0;
  /// If not 0, the gradients of shared parameters are a product of this many columns a node, and
  /// are worth putting off until many nodes can make one product.
  uint32_t gradient_columns = 0;
  /// The parameter that a leaf stands for, or that an op reads by itself. Its gradient is locked
  /// while backward runs.
  ParameterStorageBase* parameter = nullptr;
  /// Whether `parameter` takes a gradient from this op.
  bool trains = false;

 protected:
  ~Op() = default;

  /// Takes an argument 0 of any type, and gives the result that type. Call it in dim_forward.
  void keep_type() {
    type = argument_types[0] = arguments[0]->type;
    index_limit = arguments[0]->index_limit;
  }

  /// That the indices in argument `i` fit an axis of that extent.
  void check_indices(size_t i, unsigned extent) const {
    check(arguments[i]->index_limit <= extent, "its indices were checked against size ",
          arguments[i]->index_limit, " but the size is now ", extent, "; build the graph again");
  }
};

}  // namespace dynet::detail
