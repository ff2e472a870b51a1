#include "dynet_lite/nodes/population.h"

namespace dynet::detail {
namespace {

constexpr size_t kAlwaysKeptBytes = size_t{32} << 10;
constexpr size_t kBudgetBytes = size_t{64} << 20;

}  // namespace

void Population::start(const Perturbation& perturbation, Members members) {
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

void Population::fill(size_t group, uint64_t first, size_t count, float* out) const {
  const size_t member = members_.first + group * group_size_;
  perturbation_->fill(device_, member / perturbation_->members_per_direction(), first, count, out);
}

void Population::fill_many(size_t group, size_t many, uint64_t first, size_t count,
                           float* out) const {
  if (group_size_ == perturbation_->members_per_direction()) {
    return perturbation_->fill_many(device_, members_.first / group_size_ + group, many, first,
                                    count, out);
  }
  for (size_t i = 0; i < many; ++i) fill(group + i, first, count, out + i * count);
}

const float* Population::fill_all(uint64_t first, size_t count, Arena& arena) const {
  float* numbers = arena.floats(groups() * count);
  fill_many(0, groups(), first, count, numbers);
  return numbers;
}

const float* Population::kept(uint64_t first, size_t count) {
  const size_t bytes = groups() * count * sizeof(float);
  const auto [request, is_new] = requests_.try_emplace({first, count}, nullptr);
  if (is_new && bytes > kAlwaysKeptBytes) return nullptr;
  const float*& numbers = request->second;
  if (numbers == nullptr && memory_.used() + bytes <= kBudgetBytes)
    numbers = fill_all(first, count, memory_);
  return numbers;
}

const float* Population::directions(uint64_t first, size_t count, Arena& scratch) {
  const float* numbers = kept(first, count);
  return numbers != nullptr ? numbers : fill_all(first, count, scratch);
}

}  // namespace dynet::detail
