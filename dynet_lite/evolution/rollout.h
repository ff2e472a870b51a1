#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dynet_lite/evolution/normalizer.h"
#include "dynet_lite/expr.h"

namespace dynet {

namespace detail {
class Communicator;
}

/// An input of a Rollout's graph with a value for each member, or for each pair. It starts at 0.
struct MemberInput {
  /// Where to write the value of a member or pair, before each forward.
  float* operator[](size_t index) const { return values + index * size; }

  Expression expression;
  float* values;
  /// The numbers in one value.
  size_t size;
};

/// The value of an expression for each member of a Rollout. It lasts until the next forward.
struct MemberValues {
  const float* operator[](size_t member) const { return values + member * size; }

  const float* values;
  size_t size;
};

/// A slice of a generation in a simulation. Build the policy once in graph(), then loop: write the
/// inputs, call forward, step the environments and add up the rewards. Members count from 0 in the
/// slice, and 2i and 2i + 1 are a mirrored pair.
class Rollout {
 public:
  ComputationGraph& graph() const { return *graph_; }
  size_t size() const { return running_.size(); }
  /// The place of member 0 in the whole population.
  size_t first() const { return first_; }
  /// New each generation and the same in every slice: seed the episodes with it, and all members
  /// face the same ones.
  uint64_t seed() const { return seed_; }

  /// An input with a value of `dim` for each member.
  MemberInput input(const Dim& dim);
  /// One with a value for each mirrored pair.
  MemberInput pair_input(const Dim& dim);
  /// Like input, but the graph sees it through the trainer's normalizer. What running members
  /// observe joins its statistics when the generation ends. There is at most one.
  MemberInput normalized_input(const Dim& dim);
  /// Row rows[i] of a table for member i, read at each forward. The table holds data, which then
  /// stays on its device; it must not be among the parameters that are searched.
  Expression lookup(const LookupParameter& table, const unsigned* rows);
  /// Likewise with a row for each mirrored pair.
  Expression pair_lookup(const LookupParameter& table, const unsigned* rows);

  /// Runs the graph on the inputs as they are now.
  MemberValues forward(const Expression& output);
  /// Another value of the latest forward.
  MemberValues values(const Expression& expression) const;

  /// The reward to maximise, which starts at 0. Set it to NaN if the member's episode fails.
  double& reward(size_t member) { return rewards_[checked("reward", member)]; }
  /// Records that a member's episode is over.
  void finish(size_t member);
  bool running(size_t member) const { return running_[checked("running", member)] != 0; }
  bool any_running() const { return running_count_ > 0; }

 private:
  friend class ESTrainer;
  friend class detail::SharedSearch;

  void begin(ComputationGraph& graph, size_t first, size_t size, double* rewards);
  size_t checked(const char* op, size_t member) const {
    if (member >= size()) reject_member(op, member);
    return member;
  }
  [[noreturn]] void reject_member(const char* op, size_t member) const;
  float* add_buffer(size_t size);
  MemberInput add_input(const Dim& dim, unsigned members_per_value);

  ComputationGraph* graph_ = nullptr;
  /// Not null if other ranks may want slices that this one has not begun.
  detail::Communicator* job_ = nullptr;
  size_t first_ = 0;
  uint64_t seed_ = 0;
  bool mirrored_ = true;
  double* rewards_ = nullptr;
  std::vector<uint8_t> running_;
  size_t running_count_ = 0;
  /// Kept from one generation to the next.
  std::vector<std::vector<float>> buffers_;
  size_t buffers_used_ = 0;

  const ObservationNormalizer* normalizer_ = nullptr;
  ObservationNormalizer observed_;
  const float* raw_observations_ = nullptr;
  MemberInput normalized_{};
};

}  // namespace dynet
