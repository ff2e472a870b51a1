// How a Search learns from its population.

#include <algorithm>
#include <limits>

#include "dynet_lite/devices/arrays.h"
#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/evolution/strategies/openai_es.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"
#include "dynet_lite/train/data_parallel.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet::detail {
namespace {

/// Well above the square of any normal number that a generator gives.
constexpr double kLargestNoise = 256;

/// A null device stands for host memory.
Tensor vector_view(const float* numbers, size_t count, Device* device = nullptr) {
  return {Dim({static_cast<unsigned>(count)}), const_cast<float*>(numbers), device,
          DeviceMempool::NONE};
}

bool is_shaping(const FitnessShaping& shaping, void (*function)(Span<double>, float*)) {
  const auto* held = shaping.target<decltype(function)>();
  return held != nullptr && *held == function;
}

}  // namespace

void Search::learn(Span<double> fitness, Span<uint8_t> present, const Trainer* trainer) {
  trainer_ = trainer;
  usage_.end_generation();
  results_.assign(fitness, present);
  if (results_.flat()) {
    // A gradient of 0, so that the Trainer's step does not depend on what this process has read.
    if (traits_.yields_gradient) add_to_gradient(/*partial=*/false, [](Span<float*>) {});
    return;
  }
  if (traits_.shaping) {
    results_.shape(traits_.shaping, utilities_);
    check_factors("shaping", utilities_, population_);
  }
  strategy_->learn(*this);
}

GpuRanking* Search::ranking_on(Device& device) {
  const auto is_there = [&](const Segment& segment) { return &segment.device() == &device; };
  if (device.type == DeviceType::CPU || !std::ranges::all_of(space_.segments(), is_there))
    return nullptr;
  const bool by_rank =
      is_shaping(traits_.shaping, centered_ranks) || is_shaping(traits_.shaping, log_ranks);
  const bool has_the_rule =
      is_openai_es(*strategy_) && mirrored && options_.windows == 1 && by_rank;
  const bool cannot_overflow = kLargestNoise / sigma() <= std::numeric_limits<float>::max();
  if (!has_the_rule || !cannot_overflow || communicator_->size() > 1 ||
      population_ > GpuRanking::kMostMembers)
    return nullptr;
  if (!gpu_ranking_) gpu_ranking_.emplace(device, population_, traits_.shaping);
  return &*gpu_ranking_;
}

void Search::learn_on_gpu(GpuRanking& ranking, bool lower_is_better, const Trainer* trainer) {
  trainer_ = trainer;
  usage_.end_generation();
  const float* descent = ranking.advantages(lower_is_better, -gradient_scale(population_, sigma()));
  add_to_gradient(/*partial=*/false, [&](Span<float*> targets) {
    sums_.add_all([this](auto&&... part) { fill(part...); }, descent, directions(), targets);
  });
}

Span<float> Search::advantages(float scale) {
  const bool is_raw = is_shaping(traits_.shaping, raw_fitness);
  const auto advantage = [&](size_t direction) {
    if (!mirrored) return utilities_.at(direction);
    const size_t plus = 2 * direction;
    const float difference = utilities_.at(plus) - utilities_[plus + 1];
    if (!is_raw || !results_.takes_part(plus)) return difference;
    // One pair's penalty can carry the mean so far off that the other utilities round to the same.
    return static_cast<float>(results_.fitness(plus) - results_.fitness(plus + 1));
  };
  advantages_.resize(directions());
  for (size_t d = 0; d < advantages_.size(); ++d) advantages_[d] = scale * advantage(d);
  return advantages_;
}

void Search::take_gradient(float* out) {
  for (const Segment& segment : space_.segments()) {
    segment.device().copy(out + segment.offset, segment.storage->whole_gradient().v,
                          segment.size() * sizeof(float));
    segment.storage->clear();
  }
  // Data-parallel ranks have found it on different data.
  if (uses_rank_random())
    communicator_->all_reduce({{&host_device(), out, space_.size()}}, Reduction::kSum);
}

void Search::sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                       float* square_sum) {
  check_factors("sum_noise", factors, directions());
  check_factors("sum_noise", square_factors, directions());
  sums_.moments([this](auto&&... part) { fill_noise(part...); }, factors, sum, square_factors,
                square_sum);
  if (!splits_sums_) return;
  Device* host = &host_device();
  communicator_->all_reduce({{host, sum, space_.size()}, {host, square_sum, space_.size()}},
                            Reduction::kSum);
}

void Search::ascend_along(Span<float> factors) {
  check_factors("ascend_along", factors, directions());
  add_to_gradient(splits_sums_, [&](Span<float*> targets) {
    sums_.subtract([this](auto&&... part) { fill(part...); }, factors, targets);
  });
}

void Search::ascend(Span<float> gradient) {
  check_flat("ascend", gradient);
  add_to_gradient(/*partial=*/false, [&](Span<float*> targets) {
    for (const Segment& segment : space_.segments()) {
      if (targets[segment.index] == nullptr) continue;
      mix(vector_view(targets[segment.index], segment.size(), &segment.device()), 1,
          vector_view(&gradient[segment.offset], segment.size()), -1);
    }
  });
}

void Search::move(Span<float> step) {
  check_flat("move", step);
  if (bounded_) step = bounded_->move(step);
  for (const Segment& segment : space_.segments()) {
    const Learns learns = usage_.learns(segment);
    if (learns == Learns::kNothing) continue;
    ParameterStorageBase& parameter = *segment.storage;
    const size_t run = learns == Learns::kAll ? segment.size() : segment.rows;
    for (size_t first = 0; first < segment.size(); first += run) {
      if (learns == Learns::kSomeRows && !usage_.has_row(segment, first / run)) continue;
      mix(vector_view(parameter.whole_values().v + first, run, parameter.device), 1,
          vector_view(&step[segment.offset + first], run), 1 / parameter.pending_decay);
    }
    parameter.mark_weights_changed();
  }
  if (bounded_) bounded_->end_move();
}

void Search::add_to_gradient(bool partial, FunctionRef<void(Span<float*>)> add) {
  // Every rank finds the whole estimate. Where a Trainer will sum the gradients, rank 0's counts.
  const auto discards = [&](const Segment& segment) {
    return communicator_->rank() > 0 && will_sum_gradient(trainer_, *segment.storage);
  };
  staging_.resize(space_.segments().size());
  targets_.assign(staging_.size(), nullptr);
  partial_sums_.clear();
  for (const Segment& segment : space_.segments()) {
    const Learns learns = usage_.learns(segment);
    if (learns == Learns::kNothing) continue;
    ParameterStorageBase& parameter = *segment.storage;
    float* target = parameter.whole_gradient().v;
    // What the gradient holds already must stay out of a sum over the ranks.
    if (learns == Learns::kSomeRows || discards(segment) || (partial && parameter.has_grad())) {
      Buffer& staging = staging_[segment.index];
      if (staging.bytes() == 0) staging = Buffer(segment.device(), segment.size() * sizeof(float));
      target = staging.floats();
      segment.device().fill(target, segment.size(), 0);
    }
    if (learns == Learns::kAll) parameter.mark_whole_gradient();
    targets_[segment.index] = target;
    partial_sums_.push_back({parameter.device, target, segment.size()});
  }

  add(targets_);
  if (partial) communicator_->all_reduce(partial_sums_, Reduction::kSum);

  for (const Segment& segment : space_.segments()) {
    const float* sum = targets_[segment.index];
    if (sum == nullptr || sum != staging_[segment.index].floats() || discards(segment)) continue;
    if (usage_.learns(segment) == Learns::kAll) {
      segment.storage->accumulate_grad(vector_view(sum, segment.size(), &segment.device()));
      continue;
    }
    LookupParameterStorage& table = *segment.storage->table;
    for (unsigned row = 0; row < segment.columns; ++row) {
      if (usage_.has_row(segment, row))
        table.accumulate_grad(row,
                              vector_view(sum + row * segment.rows, segment.rows, table.device));
    }
  }
}

void Search::check_factors(const char* op, Span<float> factors, size_t expected) const {
  check_numbers(op, factors.size(), expected,
                l1_norm(factors) * kLargestNoise <= std::numeric_limits<float>::max());
}

void Search::check_flat(const char* op, Span<float> flat) const {
  check_numbers(op, flat.size(), space_.size(),
                all_finite(host_device(), flat.data(), flat.size()));
}

void Search::check_numbers(const char* op, size_t count, size_t expected, bool in_range) const {
  require(count == expected, op, ": the strategy ", traits_.name, " gave ", count,
          " numbers; give ", expected);
  require<std::runtime_error>(in_range, op, ": the step of ", traits_.name,
                              " is NaN or too large for a float, so the generation was dropped; "
                              "use a shaping by ranks or z_scores, or smaller fitnesses");
}

}  // namespace dynet::detail
