#pragma once

#include <map>
#include <memory_resource>
#include <utility>
#include <vector>

#include "dynet_lite/devices/arena.h"
#include "dynet_lite/params/perturbation.h"

namespace dynet::detail {

inline constexpr size_t kAlwaysKeptBytes = size_t{32} << 10;
inline constexpr size_t kBudgetBytes = size_t{64} << 20;

/// The members that one thread is computing, and the directions that it keeps for them. Members
/// come in groups that share a direction: mirrored pairs, or one by one if a pair is split.
class Population {
 public:
  explicit Population(Device& device) : device_(device), memory_(device) {}

  /// Forgets what was kept.
  void start(const Perturbation& perturbation, Members members) {
    perturbation_ = &perturbation;
    members_ = members;
    const bool whole_pairs = members.first % 2 == 0 && members.count % 2 == 0;
    group_size_ = perturbation.mirrored && whole_pairs ? 2 : 1;
    memory_.reset();
    requests_.clear();

    host_sigmas_.assign(members.count, perturbation.sigma);
    for (size_t i = 0; i < members.count; ++i) {
      if (perturbation.mirrored && (members.first + i) % 2 == 1)
        host_sigmas_[i] = -perturbation.sigma;
    }
    float* sigmas = memory_.floats(members.count);
    device_.copy(sigmas, host_sigmas_.data(), members.count * sizeof(float));
    signed_sigmas_ = sigmas;
  }

  const Perturbation& perturbation() const { return *perturbation_; }
  Members members() const { return members_; }
  /// Once that is reset, `start` must come next.
  Arena& memory() { return memory_; }
  size_t group_size() const { return group_size_; }
  size_t groups() const { return group_size_ == 2 ? members_.count / 2 : members_.count; }
  /// On the device: sigma or minus sigma, for each member.
  const float* signed_sigmas() const { return signed_sigmas_; }

  /// Numbers `first` to `first + count` of the directions of `many` groups from that one on.
  void fill(size_t group, size_t many, uint64_t first, size_t count, float* out) const {
    const size_t per_direction = perturbation_->members_per_direction();
    // The members of a split pair are two groups with one direction.
    const size_t run = group_size_ == per_direction ? many : 1;
    for (size_t i = 0; i < many; i += run) {
      const size_t member = members_.first + (group + i) * group_size_;
      perturbation_->fill(device_, member / per_direction, run, first, count, out + i * count);
    }
  }

  /// Those of every group side by side, if they are few or were asked for before and fit in the
  /// budget. Else null: they are better made bit by bit where they are used.
  const float* kept(uint64_t first, size_t count) {
    const size_t bytes = groups() * count * sizeof(float);
    const auto [request, is_new] = requests_.try_emplace({first, count}, nullptr);
    if (is_new && bytes > kAlwaysKeptBytes) return nullptr;
    const float*& numbers = request->second;
    if (numbers == nullptr && memory_.used() + bytes <= kBudgetBytes)
      numbers = fill_all(first, count, memory_);
    return numbers;
  }

  /// Those of every group side by side: the kept ones, or else made in `scratch`.
  const float* directions(uint64_t first, size_t count, Arena& scratch) {
    const float* numbers = kept(first, count);
    return numbers != nullptr ? numbers : fill_all(first, count, scratch);
  }

 private:
  const float* fill_all(uint64_t first, size_t count, Arena& arena) const {
    float* numbers = arena.floats(groups() * count);
    fill(0, groups(), first, count, numbers);
    return numbers;
  }

  Device& device_;
  const Perturbation* perturbation_ = nullptr;
  Members members_;
  size_t group_size_ = 1;
  const float* signed_sigmas_ = nullptr;
  Arena memory_;
  /// Keeps the map's nodes, so that a generation in steady state allocates nothing.
  std::pmr::unsynchronized_pool_resource entries_;
  /// Each `first` and `count` that was asked for, and its numbers if they are kept.
  std::pmr::map<std::pair<uint64_t, size_t>, const float*> requests_{&entries_};
  std::vector<float> host_sigmas_;
};

}  // namespace dynet::detail
