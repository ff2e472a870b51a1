#include "dynet_lite/evolution/rollout.h"

#include <algorithm>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/ops/population.h"

namespace dynet {

namespace {

constexpr size_t kMostCarriedBytes = size_t{1} << 30;

}  // namespace

void detail::CarriedEpisodes::transfer_state(StateArchive& archive) {
  archive(members);
  archive.list(bytes, kMostCarriedBytes);
}

void Rollout::begin(const Context& context, ComputationGraph& graph, size_t first, size_t size,
                    double* rewards) {
  context_ = context;
  graph_ = &graph;
  first_ = first;
  rewards_ = rewards;
  std::fill_n(rewards, size, 0.0);
  running_.assign(size, 1);
  running_count_ = size;
  buffers_used_ = 0;
  observed_.clear();
  raw_observations_ = nullptr;
}

float* Rollout::add_buffer(size_t size) {
  if (buffers_used_ == buffers_.size()) buffers_.emplace_back();
  std::vector<float>& buffer = buffers_[buffers_used_++];
  buffer.assign(size, 0.F);
  return buffer.data();
}

MemberInput Rollout::add_input(const Dim& dim, unsigned members_per_value) {
  const size_t numbers = detail::checked_size("Rollout::input", dim);
  float* buffer = add_buffer(numbers * size() / members_per_value);
  return {detail::member_input(*graph_, dim, buffer, members_per_value), buffer, numbers};
}

MemberInput Rollout::input(const Dim& dim) { return add_input(dim, 1); }

MemberInput Rollout::pair_input(const Dim& dim) {
  detail::require(context_.mirrored,
                  "pair_input: this strategy draws no mirrored pairs; use input");
  return add_input(dim, 2);
}

MemberInput Rollout::normalized_input(const Dim& dim) {
  detail::require(raw_observations_ == nullptr,
                  "normalized_input: a rollout has one; join the observations into one vector");
  normalized_ = input(dim);
  float* raw = add_buffer(normalized_.size * size());
  raw_observations_ = raw;
  return {normalized_.expression, raw, normalized_.size};
}

Expression Rollout::lookup(const LookupParameter& table, const unsigned* rows) {
  return detail::member_lookup("Rollout::lookup", *graph_, table, rows, 1);
}

Expression Rollout::pair_lookup(const LookupParameter& table, const unsigned* rows) {
  detail::require(context_.mirrored,
                  "pair_lookup: this strategy draws no mirrored pairs; use lookup");
  return detail::member_lookup("pair_lookup", *graph_, table, rows, 2);
}

MemberValues Rollout::forward(const Expression& output) {
  detail::require(output.pg == graph_,
                  "Rollout::forward: the output is not of this rollout; build it in graph()");
  context_.communicator->offer_tasks();
  for (size_t member = 0; raw_observations_ != nullptr && member < size(); ++member) {
    if (!running(member)) continue;
    // Each example of a minibatch is an observation.
    const size_t length = normalized_.expression.dim().batch_size();
    for (size_t i = member * normalized_.size; i < (member + 1) * normalized_.size; i += length) {
      const Span<float> observation(raw_observations_ + i, length);
      observed_.observe(observation);
      context_.normalizer->normalize(observation, normalized_.values + i);
    }
  }
  detail::step_members(output);
  return values(output);
}

MemberValues Rollout::values(const Expression& expression) const {
  return {detail::member_values(expression), expression.dim().size()};
}

bool Rollout::starts_episode(size_t member) const {
  const bool has_new_noise =
      context_.search->age_of(first_ + checked("starts_episode", member)) == 0;
  return has_new_noise || episodes_.members == 0;
}

void* Rollout::carried_bytes(size_t each) {
  const size_t bytes = each * size();
  detail::require(bytes <= kMostCarriedBytes, "Rollout::carried: a slice would carry ", bytes,
                  " bytes; use a smaller type or slice");
  if (episodes_.bytes.empty()) {
    episodes_.members = 0;
    episodes_.bytes.resize(bytes);
  }
  detail::require(episodes_.bytes.size() == bytes, "Rollout::carried: the type has ", each,
                  " bytes, but had ", episodes_.bytes.size() / size(), "; keep to one type");
  return episodes_.bytes.data();
}

void Rollout::finish(size_t member) {
  running_count_ -= running_[checked("finish", member)];
  running_[member] = 0;
}

void Rollout::reject_member(const char* op, size_t member) const {
  detail::fail("Rollout::", op, ": there is no member ", member, " in a slice of ", size(),
               "; count from 0 in each slice");
}

}  // namespace dynet
