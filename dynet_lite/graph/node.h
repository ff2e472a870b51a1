#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "dynet_lite/graph/expression.h"

namespace dynet {

/// A node of your own: subclass this, and add it with ComputationGraph::add_function. It is neither
/// batched nor fused. Under an ESTrainer it is called for one member at a time. Neither that nor a
/// Function calls it from two threads at once. Its tensors are in host memory: on a GPU, they are
/// copied there and back. For a function of each element, see functor.h instead.
struct Node {
  virtual ~Node();

  /// The shape of the result. Throw if the arguments do not fit.
  virtual Dim dim_forward(const std::vector<Dim>& xs) const = 0;
  /// How the node prints, given the names of its arguments.
  virtual std::string as_string(const std::vector<std::string>& arguments) const = 0;
  /// How the node prints, with placeholders for the names of its arguments.
  std::string as_dummy_string() const;

  /// Writes all of `fx`.
  virtual void forward(const std::vector<const Tensor*>& xs, Tensor& fx) const {
    forward_impl(xs, fx);
  }
  /// Adds to `dx`, the gradient of argument `i`.
  virtual void backward(const std::vector<const Tensor*>& xs, const Tensor& fx, const Tensor& dfx,
                        unsigned i, Tensor& dx) const {
    backward_impl(xs, fx, dfx, i, dx);
  }
  /// DyNet's name for `forward`. Override either.
  virtual void forward_impl(const std::vector<const Tensor*>& xs, Tensor& fx) const;
  /// DyNet's name for `backward`. Override either.
  virtual void backward_impl(const std::vector<const Tensor*>& xs, const Tensor& fx,
                             const Tensor& dfx, unsigned i, Tensor& dx) const;

  /// What `backward` would add to `dx`, as an expression of the arguments, the result and its
  /// gradient. Override it to use the node under `grad`.
  virtual Expression pull_back(const std::vector<Expression>& /*xs*/, const Expression& /*fx*/,
                               const Expression& /*dfx*/, unsigned /*i*/) const {
    return {};
  }

  /// If false, dim_forward, forward and backward see one example at a time.
  virtual bool supports_multibatch() const { return false; }
  /// Whether the arguments may lie on other devices than the result.
  virtual bool supports_multidevice() const { return false; }
  /// How many bytes `aux_mem` must hold.
  virtual size_t aux_storage_size() const { return 0; }

  /// The number of arguments.
  unsigned arity() const { return static_cast<unsigned>(args.size()); }
  /// The graph that holds the node.
  ComputationGraph* get_cg() const { return cg_; }
  /// The graph calls this when it takes the node.
  void set_cg(ComputationGraph* graph) { cg_ = graph; }

  /// The argument nodes. The graph sets the shape of the result.
  std::vector<VariableIndex> args;
  Dim dim;
  /// Where the result goes; by default, where the arguments are.
  Device* device = nullptr;
  /// Host memory in which backward finds what forward left.
  mutable void* aux_mem = nullptr;
  /// Has no effect.
  bool has_cuda_implemented = true;

 protected:
  Node() = default;
  /// Pass on the arguments that add_function gives your constructor.
  explicit Node(const std::initializer_list<VariableIndex>& arguments, Device* where = nullptr)
      : args(arguments), device(where) {}
  template <class Container>
  explicit Node(const Container& arguments) : args(arguments.begin(), arguments.end()) {}

 private:
  ComputationGraph* cg_ = nullptr;
};

}  // namespace dynet
