#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "dynet_lite/devices/layout.h"
#include "dynet_lite/devices/loop.h"
#include "dynet_lite/devices/primitives.h"
#include "dynet_lite/devices/program.h"
#include "dynet_lite/devices/util/function_ref.h"

namespace dynet::detail {

/// A pass as data: the few kinds of primitive to which a Tracer brings all others. Its pointers
/// only name places, which `locate` finds among its arrays. Code for a GPU, for the lanes of a CPU
/// and for an exported net is all made from one of these.
class Trace {
 public:
  struct Fill {
    float* to;
    size_t count;
    float value;
  };
  /// The first `count` samples of a Draw.
  struct Noise {
    const float* draw;
    float* to;
    size_t count;
  };
  /// Device::fold_in, for one Draw.
  struct FoldIn {
    const float* draw;
    const uint32_t* step;
    float* to;
  };
  /// Device::select, or if it `adds`, Device::add_selected.
  struct Select {
    Selection selection;
    float* source;
    float* picked;
    bool adds;
  };
  struct Rank {
    Ranking ranking;
    const float* x;
    uint32_t* indices;
  };
  struct BeginLoop : Loop {};
  struct EndLoop : Loop {};
  /// A Program has one copy, no noise and no gradient, and its constants are immediate.
  using Primitive =
      std::variant<Fill, Runs, Program, Noise, FoldIn, Product, Select, Rank, BeginLoop, EndLoop>;

  struct Step {
    Primitive primitive;
    /// The function that the user called.
    const char* function;
  };

  struct Array {
    /// A constant is only read, and holds its values.
    enum class Role : uint8_t { kConstant, kTemporary, kInput, kOutput };

    const float* begin;
    size_t size;
    Role role;
    /// The steps between which it holds values that are needed. An unused one has none.
    size_t first_step = SIZE_MAX, last_step = 0;
    /// Orders the arrays as the steps first name them, which unlike an address is always the same.
    size_t first_access = SIZE_MAX;
    size_t accesses = 0;

    bool is_used() const { return first_step != SIZE_MAX; }
  };
  struct Place {
    size_t array, offset;
  };
  /// Where the arrays lie in one block of memory.
  struct Placement {
    static constexpr size_t kElsewhere = SIZE_MAX;

    std::vector<size_t> offsets;
    size_t size = 0;
  };

  /// Finds the arrays, once there are no more steps. No input may overlap another, or an output.
  void finish();
  Place locate(const void* address) const;
  /// For each array, its rows if the steps use it only as the whole left factor of products, or
  /// else 0.
  std::vector<size_t> find_weight_matrices() const;
  bool reads_input(size_t i) const {
    return inputs[i].data() != nullptr && arrays[locate(inputs[i].data()).array].is_used();
  }
  /// Places the used arrays for which `takes` holds. Temporaries share memory where their lives
  /// allow. An array of `alignment` floats or more starts at a multiple of that.
  Placement place(FunctionRef<bool(const Array&)> takes, size_t alignment) const;

  std::vector<Step> steps;
  /// An input that has no elements is null.
  std::vector<Span<float>> inputs, outputs;
  /// In the order of their addresses.
  std::vector<Array> arrays;
  /// Those of the programs.
  std::deque<Layout> layouts;
};

}  // namespace dynet::detail
