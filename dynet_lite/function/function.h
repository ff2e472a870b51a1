#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/graph/expression.h"

namespace dynet {

struct Trainer;

namespace detail {

class CompiledGraph;
class Subgraph;

/// An argument of Function::run: host memory that holds floats, or `unsigned` indices. It is a
/// pointer, or a container with `data()` and `size()`, whose size is then checked.
template <class Memory>
struct Array {
  static constexpr size_t kUnknownSize = SIZE_MAX;
  template <class T>
  using Pointer = std::conditional_t<std::is_const_v<Memory>, const T*, T*>;

  Array(Pointer<float> floats, size_t count = kUnknownSize) : data(floats), size(count) {}
  Array(Pointer<unsigned> indices, size_t count = kUnknownSize)
      : data(indices), size(count), holds_indices(true) {}
  template <class Container, class = decltype(std::declval<Container&>().data())>
  Array(Container&& items)  // NOLINT(bugprone-forwarding-reference-overload)
      : Array(items.data(), static_cast<size_t>(items.size())) {}

  Memory* data;
  size_t size;
  bool holds_indices = false;
};

}  // namespace detail

/// The part of a graph that some outputs need, compiled for its shapes. It outlives the graph.
/// One thread at a time may use it, and a copy serves another.
class Function {
 public:
  /// What `run` reads and what it writes: a pointer to floats or to `unsigned` indices, or a
  /// container of them, such as a std::vector or a std::array.
  using Input = detail::Array<const void>;
  using Output = detail::Array<void>;

  /// Each of `inputs` must be a node from `input` or `index_input`. Any other such node keeps the
  /// value that it has, or if it was given a pointer, is read through that at each call.
  Function(const std::vector<Expression>& inputs, const std::vector<Expression>& outputs);
  /// A training step: `run` also differentiates the first output, and calls `trainer.update()`.
  Function(const std::vector<Expression>& inputs, const std::vector<Expression>& outputs,
           Trainer& trainer);
  /// The copy has its own memory, and the same parameters and trainer.
  Function(const Function& other);
  /// Leaves the other function empty, until one is assigned to it.
  Function(Function&& other) noexcept;
  Function& operator=(Function other) noexcept;
  ~Function();

  /// Computes the outputs, with the parameters as they are now and with fresh noise. The arrays are
  /// in column-major order with the minibatch last, and an output may be an input's memory.
  void run(Span<Input> inputs, Span<Output> outputs);

  /// Its nodes, for exporting it. Throws if it has been moved from.
  const detail::Subgraph& subgraph() const;

 private:
  std::unique_ptr<detail::CompiledGraph> graph_;
  /// Null unless it trains. The weak pointer tells whether the trainer is still there.
  Trainer* trainer_ = nullptr;
  std::weak_ptr<Trainer> living_trainer_;
};

}  // namespace dynet
