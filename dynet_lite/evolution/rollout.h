#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "dynet_lite/evolution/normalizer.h"
#include "dynet_lite/ops/all.h"
#include "dynet_lite/train/communicator.h"

namespace dynet {
namespace detail {

class Search;

/// What the episodes of a slice hand to the next generation.
struct CarriedEpisodes {
  void transfer_state(StateArchive& archive);

  /// Those that have run a window. It is 0 if there is nothing to go on from.
  uint64_t members = 0;
  std::vector<uint8_t> bytes;
};

}  // namespace detail

/// An input of a Rollout's graph with a value for each member, or for each pair. It starts at 0.
struct MemberInput {
  /// Where to write the value of a member or pair, before each forward.
  float* operator[](size_t index) const { return values + index * size; }

  /// The input, as a node of the graph.
  Expression expression;
  float* values;
  /// The numbers in one value.
  size_t size;
};

/// The value of an expression for each member of a Rollout. It lasts until the next forward.
struct MemberValues {
  /// The `size` numbers of a member.
  const float* operator[](size_t member) const { return values + member * size; }

  const float* values;
  size_t size;
};

/// A slice of a generation in a simulation. Build the policy once in graph(), then loop: write the
/// inputs, call forward, step the environments and add up the rewards. Members count from 0 in the
/// slice, and 2i and 2i + 1 are a mirrored pair.
class Rollout {
 public:
  /// The graph whose parameters have a value for each member of the slice.
  ComputationGraph& graph() const { return *graph_; }
  /// The number of members in the slice.
  size_t size() const { return running_.size(); }
  /// The index of member 0 in the whole population.
  size_t first() const { return first_; }
  /// A seed that is new each generation and the same in every slice. Seed the episodes with it, and
  /// all members face the same ones.
  uint64_t seed() const { return context_.seed; }

  /// An input with a value of `dim` for each member.
  MemberInput input(const Dim& dim);
  /// An input with a value of `dim` for each mirrored pair.
  MemberInput pair_input(const Dim& dim);
  /// An input of `dim` for each member, which the graph sees through ESTrainer::normalizer. What
  /// running members observe joins its statistics when the generation ends. There is at most one.
  MemberInput normalized_input(const Dim& dim);
  /// Row rows[i] of a table for member i, read at each forward. The table holds data, which then
  /// stays on its device; it must not be among the parameters that are searched.
  Expression lookup(const LookupParameter& table, const unsigned* rows);
  /// Row rows[i] of a table of data, which is not searched, for pair i, read at each forward.
  Expression pair_lookup(const LookupParameter& table, const unsigned* rows);

  /// Runs the graph on the inputs as they are now, and returns each member's value of `output`.
  MemberValues forward(const Expression& output);
  /// Each member's value of another expression, in the latest forward.
  MemberValues values(const Expression& expression) const;

  /// A member's reward, to maximise. It starts at 0; set it to NaN if the episode fails.
  double& reward(size_t member) { return rewards_[checked("reward", member)]; }
  /// Records that a member's episode is over.
  void finish(size_t member);
  /// Whether a member's episode goes on.
  bool running(size_t member) const { return running_[checked("running", member)] != 0; }
  /// Whether any member's episode goes on.
  bool any_running() const { return running_count_ > 0; }

  /// Whether a member must start a new episode. Under ESOptions::windows it otherwise goes on with
  /// the one that it had in the last generation.
  bool starts_episode(size_t member) const;
  /// A T for each member, such as its environment, that lasts from one generation to the next. It
  /// is saved with the ESTrainer, and follows the slice to any rank. Its bytes start as 0.
  template <class T>
  T* carried() {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t));
    return static_cast<T*>(carried_bytes(sizeof(T)));
  }

 protected:
  /// What the slices of a generation have in common.
  struct Context {
    uint64_t seed;
    bool mirrored;
    const ObservationNormalizer* normalizer;
    detail::Communicator* communicator;
    const detail::Search* search;
  };

  /// Starts new episodes for `size` members, of which member 0 is `first` in the population.
  void begin(const Context& context, ComputationGraph& graph, size_t first, size_t size,
             double* rewards);

  ObservationNormalizer observed_;
  detail::CarriedEpisodes episodes_;

 private:
  size_t checked(const char* op, size_t member) const {
    if (member >= size()) reject_member(op, member);
    return member;
  }
  [[noreturn]] void reject_member(const char* op, size_t member) const;
  void* carried_bytes(size_t each);
  float* add_buffer(size_t size);
  MemberInput add_input(const Dim& dim, unsigned members_per_value);

  Context context_{};
  ComputationGraph* graph_ = nullptr;
  size_t first_ = 0;
  double* rewards_ = nullptr;
  std::vector<uint8_t> running_;
  size_t running_count_ = 0;
  /// Kept from one generation to the next.
  std::vector<std::vector<float>> buffers_;
  size_t buffers_used_ = 0;
  const float* raw_observations_ = nullptr;
  MemberInput normalized_{};
};

}  // namespace dynet
