#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dynet_lite/devices/util/keyed_word.h"
#include "dynet_lite/evolution/options/options.h"
#include "dynet_lite/evolution/search/bounded_space.h"
#include "dynet_lite/evolution/search/column_masks.h"
#include "dynet_lite/evolution/search/direction_sums.h"
#include "dynet_lite/evolution/search/gpu_ranking.h"
#include "dynet_lite/evolution/search/parameter_usage.h"
#include "dynet_lite/params/perturbation.h"
#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/trainer.h"

namespace dynet::detail {

/// The independent uses of a search's seed. That for graphs gives all the graphs of a generation
/// the same dropout masks, wherever they run.
enum SeedUse : uint8_t { kDirectionSeed, kColumnSeed, kGraphSeed, kEpisodeSeed, kRestartSeed };

/// A strategy at work on a fixed set of parameters. The strategy sees it as the current Generation,
/// and graphs see its population as a Perturbation. search.cc draws the population, and
/// search_update.cc learns from it.
class Search final : public Generation, public Perturbation {
 public:
  /// The options have their seed and sampler filled in.
  Search(const ParameterCollection& model, const ESOptions& options, const ColumnWeights& weights);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  const SearchSpace& space() const { return space_; }
  Strategy& strategy() { return *strategy_; }
  /// Null if there are no bounds.
  BoundedSpace* bounded() { return bounded_ ? &*bounded_ : nullptr; }
  ParameterUsage& usage() { return usage_; }
  size_t population() const { return population_; }

  /// Draws the population of a generation, after `drawn` directions of earlier ones. If
  /// `splits_sums`, each rank will add up only its share of the directions.
  void begin(uint64_t generation, uint64_t drawn, float sigma, Communicator& communicator,
             bool splits_sums);
  /// How many generations before this one a member has had its noise for. Pairs take turns to get
  /// new noise, so that every generation sees all the windows of an episode.
  uint64_t age_of(size_t member) const;
  /// Writes a member's weights as a flat vector. Those known to be constants are as stored.
  void read_member(size_t member, float* flat) const;
  /// Lets the strategy learn from the members that are `present`. `trainer` will apply the
  /// gradient; null stands for any trainer.
  void learn(Span<double> fitness, Span<uint8_t> present, const Trainer* trainer);
  /// Null unless this device is a GPU that can rank this generation and learn from it by itself.
  GpuRanking* ranking_on(Device& device);
  /// As `learn`, from the fitnesses in that ranking.
  void learn_on_gpu(GpuRanking& ranking, bool lower_is_better, const Trainer* trainer);

  size_t directions() const override { return keys_.size(); }
  float sigma() const override { return Perturbation::sigma; }
  void noise(size_t direction, uint64_t first, size_t count, float* out) const override;
  void take_gradient(float* out) override;
  const RankedFitness& results() const override { return results_; }
  Span<float> utilities() const override { return utilities_; }
  Span<float> advantages(float scale) override;
  void sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                 float* square_sum) override;
  void ascend_along(Span<float> factors) override;
  void ascend(Span<float> gradient) override;
  void move(Span<float> step) override;

  std::optional<PerturbedPart> part_of(const ParameterStorageBase& parameter) const override;
  void note(const ParameterStorageBase& parameter, Reading reading) const override;
  void note_rows(uint64_t first, Span<uint32_t> rows) const override;
  void fill(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
            float* out) const override;

 private:
  using Learns = ParameterUsage::Learns;

  void read_direction(size_t direction, uint64_t first, size_t count, float* out) const;
  /// As `fill`, but of the noise before the strategy has reshaped it.
  void fill_noise(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                  float* out) const;
  void upload_scales();

  /// Has `add` add to an array for each segment, on its device, or to none if it learns nothing,
  /// and brings those to the gradient of the weights that learn: summed over the ranks if
  /// `partial`.
  void add_to_gradient(bool partial, FunctionRef<void(Span<float*>)> add);
  /// Throws unless there are `expected` numbers, and a sum of noise that they weigh is finite.
  void check_factors(const char* op, Span<float> factors, size_t expected) const;
  /// Throws unless there is a finite number for each weight.
  void check_flat(const char* op, Span<float> flat) const;
  void check_numbers(const char* op, size_t count, size_t expected, bool in_range) const;

  const ESOptions options_;
  std::unique_ptr<Strategy> strategy_;
  /// With the shaping of the options, if they have one.
  StrategyTraits traits_;
  SearchSpace space_;
  ParameterUsage usage_{space_};
  std::optional<BoundedSpace> bounded_;
  size_t population_;
  ColumnMasks masks_;
  DirectionSums sums_{space_};
  std::optional<GpuRanking> gpu_ranking_;
  /// The sampler's key for each direction.
  std::vector<uint64_t> keys_;
  /// For each segment on a GPU, its part of Strategy::noise_scales.
  std::vector<Buffer> scales_;

  // Of the current generation.
  uint64_t generation_ = 0;
  Communicator* communicator_ = nullptr;
  bool splits_sums_ = false;
  const Trainer* trainer_ = nullptr;
  RankedFitness results_;
  std::vector<float> utilities_;

  // Kept between generations for their memory.
  std::vector<float> advantages_;
  std::vector<float*> targets_;
  std::vector<Buffer> staging_;
  std::vector<DeviceArray> partial_sums_;
};

}  // namespace dynet::detail
