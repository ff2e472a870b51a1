#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "dynet_lite/evolution/column_masks.h"
#include "dynet_lite/evolution/direction_sums.h"
#include "dynet_lite/evolution/options.h"
#include "dynet_lite/evolution/search_writer.h"
#include "dynet_lite/params/perturbation.h"

namespace dynet::detail {

class SharedSearch;

/// A strategy at work on a fixed set of parameters. The strategy sees it as the current Generation,
/// and graphs see its population through view().
class Search final : public Generation {
 public:
  /// The options have their seed and sampler filled in.
  Search(const ParameterCollection& model, const ESOptions& options, const ColumnWeights& weights);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  const SearchSpace& space() const { return space_; }
  const StrategyTraits& traits() const { return traits_; }
  Strategy& strategy() { return *strategy_; }
  SearchReads& reads() { return reads_; }
  const Perturbation& view() const { return view_; }
  size_t population() const { return population_; }

  /// Draws the population of a generation, after `drawn` directions of earlier ones. It is shared
  /// with `ranks` unless that is null.
  void begin(uint64_t generation, uint64_t drawn, float sigma, SharedSearch* ranks);
  /// Writes a member's weights as a flat vector. Those known to be constants are as stored.
  void read_member(size_t member, float* flat) const;
  /// Lets the strategy learn from the members that are `present`.
  void learn(Span<double> fitness, Span<uint8_t> present);

  size_t directions() const override { return keys_.size(); }
  float sigma() const override { return view_.sigma; }
  void noise(size_t direction, uint64_t first, size_t count, float* out) const override;
  void take_gradient(float* out) override;
  const RankedFitness& results() const override { return results_; }
  Span<float> utilities() const override { return utilities_; }
  float advantage(size_t direction) const override;
  void sum_noise(Span<float> factors, float* sum, Span<float> square_factors,
                 float* square_sum) override;
  void ascend_along(Span<float> factors) override;
  void ascend(Span<float> slope) override;
  void move(Span<float> step) override;

 private:
  struct View final : Perturbation {
    explicit View(const Search& owner) : search(owner) {}
    std::optional<PerturbedPart> part_of(const ParameterStorageBase& parameter) const override;
    void note(const ParameterStorageBase& parameter, Reading reading) const override;
    void note_rows(uint64_t first, Span<uint32_t> rows) const override {
      search.reads_.note_rows(search.space_.segment_at(first), rows);
    }
    void fill(Device& device, size_t direction, uint64_t first, size_t count,
              float* out) const override {
      search.fill_directions(device, direction, 1, first, count, out);
    }
    void fill_many(Device& device, size_t direction, size_t directions, uint64_t first,
                   size_t count, float* out) const override {
      search.fill_directions(device, direction, directions, first, count, out);
    }

    const Search& search;
  };

  void read_direction(size_t direction, uint64_t first, size_t count, float* out) const {
    strategy_->direction(*this, direction, first, count, out);
  }
  // Like `noise` and `read_direction`, for `many` consecutive directions, on any device.
  void fill_noise(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                  float* out) const;
  void fill_directions(Device& device, size_t direction, size_t many, uint64_t first, size_t count,
                       float* out) const;
  void upload_scales();
  /// Throws unless there are `expected` numbers, and a sum of noise that they weigh is finite.
  void check_factors(const char* op, Span<float> factors, size_t expected) const;
  /// Throws unless there is a finite number for each weight.
  void check_flat(const char* op, Span<float> flat) const;
  void check_numbers(const char* op, size_t count, size_t expected, bool in_range) const;

  const ESOptions options_;
  std::unique_ptr<Strategy> strategy_;
  StrategyTraits traits_;
  SearchSpace space_;
  SearchReads reads_{space_};
  SearchWriter writer_{space_, reads_};
  size_t population_;
  ColumnMasks masks_;
  DirectionSums sums_;
  View view_{*this};
  SharedSearch* ranks_ = nullptr;
  /// The sampler's key for each direction.
  std::vector<uint64_t> keys_;
  /// Whether those are consecutive streams of unmasked normal noise, which a GPU can make itself.
  bool has_streams_;
  /// For each segment on a GPU, its part of the scales of a DiagonalStrategy.
  std::vector<Buffer> scales_;
  RankedFitness results_;
  std::vector<float> utilities_;
  bool has_raw_utilities_ = false;
};

}  // namespace dynet::detail
