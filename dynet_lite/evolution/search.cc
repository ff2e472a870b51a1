#include "dynet_lite/evolution/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <typeinfo>

#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/shared_search.h"
#include "dynet_lite/evolution/diagonal_strategy.h"
#include "dynet_lite/evolution/hash.h"
#include "dynet_lite/evolution/vector_ops.h"

namespace dynet::detail {
namespace {

size_t default_population(size_t weights, bool mirrored) {
  const size_t members = 4 + static_cast<size_t>(3 * std::log(weights));
  return mirrored ? members + members % 2 : members;
}

bool is_gaussian(const SamplingMethod& sampler) {
  return typeid(sampler) == typeid(GaussianSampling);
}

/// Calls read(i, array) for `many` arrays of `count` numbers that only the host can make, and
/// leaves them side by side on a device.
template <class Read>
void fill_from_host(Device& device, size_t many, size_t count, float* out, const Read& read) {
  if (device.type == DeviceType::CPU) {
    for (size_t i = 0; i < many; ++i) read(i, out + i * count);
    return;
  }
  std::vector<float> numbers(many * count);
  parallel_ranges(many, kNumbersPerThread / count, [&](size_t i, size_t end) {
    for (; i < end; ++i) read(i, &numbers[i * count]);
  });
  device.copy(out, numbers.data(), numbers.size() * sizeof(float));
}

}  // namespace

Search::Search(const ParameterCollection& model, const ESOptions& options,
               const ColumnWeights& weights)
    : options_(options),
      strategy_(options.strategy()),
      traits_(strategy_->traits()),
      space_(model, options.rank, traits_.plain_noise),
      population_(options.population > 0 ? options.population
                                         : default_population(space_.size(), traits_.mirrored)),
      masks_(space_, options.columns, weights, keyed_word(options.seed, kColumnSeed)),
      sums_(space_),
      has_streams_(masks_.empty() && is_gaussian(*options.sampler)) {
  view_.mirrored = traits_.mirrored;
  view_.independent_noise = options.independent_noise;
  keys_.resize(population_ / view_.members_per_direction());
  strategy_->start(space_.size(), population_);
}

void Search::begin(uint64_t generation, uint64_t drawn, float sigma, SharedSearch* ranks) {
  ranks_ = ranks;
  view_.sigma = sigma;
  reads_.clear();
  const uint64_t first_draw = keyed_word(options_.seed, kDirectionSeed) + drawn;
  for (size_t d = 0; d < keys_.size(); ++d) {
    keys_[d] = options_.sampler->key_of(first_draw + d, space_.noise_size() + traits_.extra_noise);
  }
  masks_.draw(generation, keys_.size());
  strategy_->prepare(*this);
  upload_scales();
}

void Search::upload_scales() {
  const auto* diagonal = dynamic_cast<const DiagonalStrategy*>(strategy_.get());
  if (diagonal == nullptr || !space_.on_gpu()) return;
  scales_.resize(space_.segments().size());
  for (size_t i = 0; i < scales_.size(); ++i) {
    const Segment& segment = space_.segments()[i];
    if (!segment.on_gpu()) continue;
    if (scales_[i].data() == nullptr)
      scales_[i] = Buffer(segment.device(), segment.size() * sizeof(float));
    segment.device().copy(scales_[i].data(), &diagonal->scales()[segment.first],
                          scales_[i].bytes());
  }
}

void Search::fill_noise(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                        float* out) const {
  if (device.type == DeviceType::CPU || !has_streams_) {
    return fill_from_host(device, many, count, out,
                          [&](size_t i, float* to) { noise(direction + i, first, count, to); });
  }
  device.fill_noise_streams(out, count, Distribution::normal(0, 1),
                            {options_.sampler->config().seed, keys_.at(direction)}, first, many);
}

void Search::fill_directions(Device& device, size_t direction, size_t many, uint64_t first,
                             size_t count, float* out) const {
  if (device.type == DeviceType::CPU || (!traits_.plain_noise && scales_.empty())) {
    return fill_from_host(device, many, count, out, [&](size_t i, float* to) {
      read_direction(direction + i, first, count, to);
    });
  }
  fill_noise(device, direction, many, first, count, out);
  if (scales_.empty()) return;
  const size_t segment = space_.segment_at(first);
  const float* scales = scales_[segment].floats() + (first - space_.segments()[segment].first);
  multiply_columns(device, out, scales, count, many);
}

void Search::read_member(size_t member, float* flat) const {
  space_.read_weights(flat);
  const float scale = view_.mirrored && member % 2 == 1 ? -sigma() : sigma();
  std::vector<float> numbers;
  for (const Segment& segment : space_.segments()) {
    if (reads_.learns(space_.index_of(segment)) == SearchReads::Learns::kNothing) continue;
    numbers.resize(segment.noise_size());
    read_direction(member / view_.members_per_direction(), segment.first, numbers.size(),
                   numbers.data());
    if (segment.rank > 0) {
      add_factored(segment, numbers.data(), scale, flat + segment.offset);
    } else {
      add_scaled(flat + segment.offset, numbers.data(), numbers.size(), scale);
    }
  }
}

void Search::learn(Span<double> fitness, Span<uint8_t> present) {
  reads_.remember();
  results_.assign(fitness, present);
  if (results_.flat()) {
    // A gradient of 0, so that the Trainer's step does not depend on what this process has read.
    if (traits_.yields_gradient) writer_.add_to_gradient([](Span<float*> /*targets*/) {});
    return;
  }
  const FitnessShaping& shaping = options_.shaping ? options_.shaping : traits_.shaping;
  if (shaping) {
    results_.shape(shaping, utilities_);
    check_factors("shaping", utilities_, population_);
    const auto* function = shaping.target<decltype(&raw_fitness)>();
    has_raw_utilities_ = function != nullptr && *function == raw_fitness;
  }
  strategy_->learn(*this);
}

float Search::advantage(size_t direction) const {
  if (!traits_.mirrored) return utilities_.at(direction);
  const size_t plus = 2 * direction;
  // One pair's penalty can carry the mean so far off that the other utilities round to the same.
  if (has_raw_utilities_ && results_.takes_part(plus))
    return static_cast<float>(results_.fitness(plus) - results_.fitness(plus + 1));
  return utilities_.at(plus) - utilities_[plus + 1];
}

void Search::noise(size_t direction, uint64_t first, size_t count, float* out) const {
  options_.sampler->read(keys_.at(direction), first, count, out);
  // The sampler's deviation is a part of sigma.
  const float deviation = options_.sampler->config().std;
  if (deviation != 1) scale_vector(out, count, 1 / deviation);
  masks_.apply(direction, first, count, out);
}

void Search::take_gradient(float* out) {
  space_.take_gradient(out);
  if (ranks_ != nullptr) ranks_->join_guide(out);
}

void Search::sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                       float* square_sum) {
  check_factors("sum_noise", factors, directions());
  check_factors("sum_noise", square_factors, directions());
  const auto add = [&](Span<float> some, Span<float> some_squares) {
    sums_.moments([this](auto&&... stretch) { fill_noise(stretch...); }, some, sum, some_squares,
                  square_sum);
  };
  if (ranks_ == nullptr) return add(factors, square_factors);
  ranks_->sum_noise(factors, sum, square_factors, square_sum, add);
}

void Search::ascend_along(Span<float> factors) {
  check_factors("ascend_along", factors, directions());
  const auto add = [&](Span<float> some) {
    writer_.add_to_gradient([&](Span<float*> targets) {
      sums_.subtract([this](auto&&... stretch) { fill_directions(stretch...); }, some, targets);
    });
  };
  if (ranks_ == nullptr) return add(factors);
  ranks_->add_to_gradient(factors, add);
}

void Search::ascend(Span<float> slope) {
  check_flat("ascend", slope);
  writer_.subtract_from_gradient(slope.data());
}

void Search::move(Span<float> step) {
  check_flat("move", step);
  writer_.add_to_weights(step.data());
}

void Search::check_factors(const char* op, Span<float> factors, size_t expected) const {
  // Well above the square of any normal number that a generator gives.
  constexpr double kLargestNoise = 256;
  check_numbers(op, factors.size(), expected,
                sum_of_sizes(factors) * kLargestNoise <= std::numeric_limits<float>::max());
}

void Search::check_flat(const char* op, Span<float> flat) const {
  const auto finite = [](float number) { return std::isfinite(number); };
  check_numbers(op, flat.size(), space_.size(), std::ranges::all_of(flat, finite));
}

void Search::check_numbers(const char* op, size_t count, size_t expected, bool in_range) const {
  require(count == expected, op, ": the strategy ", traits_.name, " gave ", count,
          " numbers; give ", expected);
  require<std::runtime_error>(in_range, op, ": the step of ", traits_.name,
                              " is NaN or too large for a float, so the generation was dropped; "
                              "use a shaping by ranks or z_scores, or smaller fitnesses");
}

std::optional<PerturbedPart> Search::View::part_of(const ParameterStorageBase& parameter) const {
  const Segment* segment = search.space_.find(parameter);
  if (segment == nullptr) return std::nullopt;
  return PerturbedPart{segment->first, segment->rank};
}

void Search::View::note(const ParameterStorageBase& parameter, Reading reading) const {
  const Segment* segment = search.space_.find(parameter);
  if (segment != nullptr) search.reads_.note(search.space_.index_of(*segment), reading);
}

}  // namespace dynet::detail
