#include "dynet_lite/evolution/search/search.h"

#include <cmath>
#include <typeinfo>

#include "dynet_lite/devices/noise/noise.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/strategies/vector_ops.h"

namespace dynet::detail {
namespace {

size_t default_population(size_t weights, bool mirrored) {
  const size_t members = 4 + static_cast<size_t>(3 * std::log(weights));
  return mirrored ? members + members % 2 : members;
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
      space_(model, options.rank, traits_.plain_noise && options.bounds.lower.empty()),
      population_(options.population > 0 ? options.population
                                         : default_population(space_.size(), traits_.mirrored)),
      masks_(space_, options.columns, weights, keyed_word(options.seed, kColumnSeed)) {
  if (options.shaping) traits_.shaping = options.shaping;
  if (!options.bounds.lower.empty()) bounded_.emplace(space_, options_);
  mirrored = traits_.mirrored;
  independent_noise = options.independent_noise;
  keys_.resize(population_ / members_per_direction());
  strategy_->start(space_.size(), population_);
}

void Search::begin(uint64_t generation, uint64_t drawn, float sigma, Communicator& communicator,
                   bool splits_sums) {
  generation_ = generation;
  communicator_ = &communicator;
  splits_sums_ = splits_sums;
  Perturbation::sigma = sigma;
  if (bounded_) bounded_->begin_generation();
  usage_.begin_generation();
  const uint64_t first_draw = keyed_word(options_.seed, kDirectionSeed) + drawn;
  for (size_t d = 0; d < keys_.size(); ++d) {
    const uint64_t draw = first_draw - age_of(2 * d) * keys_.size() + d;
    keys_[d] = options_.sampler->key_of(draw, space_.noise_size() + traits_.extra_noise);
  }
  masks_.draw(generation, keys_.size());
  sums_.set_share(splits_sums ? communicator.share(keys_.size(), communicator.rank())
                              : IndexRange{0, keys_.size()});
  strategy_->prepare(*this);
  upload_scales();
}

uint64_t Search::age_of(size_t member) const {
  if (options_.windows == 1) return 0;
  const uint64_t phase = uint64_t{member / 2} * options_.windows / keys_.size();
  return std::min((generation_ + phase) % options_.windows, generation_);
}

void Search::upload_scales() {
  const Span<float> given = strategy_->noise_scales();
  if (given.empty()) return;
  require(given.size() == space_.size() && !traits_.plain_noise, "noise_scales: the strategy ",
          traits_.name, " gave ", given.size(), " numbers; give ", space_.size(),
          ", and leave plain_noise false");
  if (!space_.on_gpu()) return;
  scales_.resize(space_.segments().size());
  for (const Segment& segment : space_.segments()) {
    if (!segment.on_gpu()) continue;
    Buffer& scales = scales_[segment.index];
    if (scales.data() == nullptr) scales = Buffer(segment.device(), segment.size() * sizeof(float));
    segment.device().copy(scales.data(), &given[segment.first], scales.bytes());
  }
}

void Search::noise(size_t direction, uint64_t first, size_t count, float* out) const {
  options_.sampler->read(keys_.at(direction), first, count, out);
  // The sampler's deviation is a part of sigma.
  const float deviation = options_.sampler->config().std;
  if (deviation != 1) scale_vector(out, count, 1 / deviation);
  masks_.apply(direction, first, count, out);
}

void Search::read_direction(size_t direction, uint64_t first, size_t count, float* out) const {
  strategy_->direction(*this, direction, first, count, out);
  const Span<float> scales = strategy_->noise_scales();
  if (!scales.empty()) multiply_vectors(out, &scales[first], count);
  if (bounded_) bounded_->fold_direction(sigma(), first, count, out);
}

void Search::fill_noise(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                        float* out) const {
  const SamplingMethod& sampler = *options_.sampler;
  // A GPU can make only unmasked normal noise, whose keys are streams.
  if (device.type == DeviceType::CPU || !masks_.empty() ||
      typeid(sampler) != typeid(GaussianSampling)) {
    return fill_from_host(device, many, count, out,
                          [&](size_t i, float* to) { noise(direction + i, first, count, to); });
  }
  for (size_t done = 0, run = 0; done < many; done += run) {
    const uint64_t stream = keys_.at(direction + done);
    for (run = 1; done + run < many && keys_[direction + done + run] == stream + run;) ++run;
    device.fill_noise(out + done * count, count, Distribution::normal(0, 1),
                      {sampler.config().seed, stream}, first, run);
  }
}

void Search::fill(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                  float* out) const {
  if (device.type == DeviceType::CPU || bounded_ || (!traits_.plain_noise && scales_.empty())) {
    return fill_from_host(device, many, count, out, [&](size_t i, float* to) {
      read_direction(direction + i, first, count, to);
    });
  }
  fill_noise(device, direction, many, first, count, out);
  if (scales_.empty()) return;
  const Segment& segment = space_.segment_at(first);
  const float* scales = scales_[segment.index].floats() + (first - segment.first);
  multiply_columns(device, out, scales, count, many);
}

void Search::read_member(size_t member, float* flat) const {
  space_.read_weights(flat);
  const float scale = mirrored && member % 2 == 1 ? -sigma() : sigma();
  std::vector<float> numbers;
  for (const Segment& segment : space_.segments()) {
    if (usage_.learns(segment) == Learns::kNothing) continue;
    numbers.resize(segment.noise_size());
    read_direction(member / members_per_direction(), segment.first, numbers.size(), numbers.data());
    if (segment.rank > 0) {
      add_low_rank(segment, numbers.data(), scale, flat + segment.offset);
    } else {
      add_scaled(flat + segment.offset, numbers.data(), numbers.size(), scale);
    }
  }
}

std::optional<PerturbedPart> Search::part_of(const ParameterStorageBase& parameter) const {
  const Segment* segment = space_.find(parameter);
  if (segment == nullptr) return std::nullopt;
  return PerturbedPart{segment->first, segment->rank};
}

void Search::note(const ParameterStorageBase& parameter, Reading reading) const {
  const Segment* segment = space_.find(parameter);
  if (segment != nullptr) usage_.record(*segment, reading);
}

void Search::note_rows(uint64_t first, Span<uint32_t> rows) const {
  const Segment& table = space_.segment_at(first);
  for (const uint32_t row : rows) usage_.record_row(table, row);
}

}  // namespace dynet::detail
