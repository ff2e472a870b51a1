#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/distributed/mpi.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/params/perturbation.h"
#include "dynet_lite/train/communicator.h"

namespace dynet::detail {

/// What an ESTrainer does with the other ranks.
class SharedSearch {
 public:
  static void attach(ESTrainer& es, mpi::Exchange exchange);

  SharedSearch(ESTrainer& es, mpi::Exchange exchange)
      : job_(world()), es_(es), exchange_(exchange) {}

  /// The members that this rank scores, in whole pairs. If there are too few to go round, it
  /// repeats the first pair, so that every rank runs the same code and draws the same numbers.
  Members own_members() const;
  /// Runs the objective with the random numbers that rank 0 has for it.
  void evaluate(FunctionRef<void()> objective);
  /// Gives every rank the results of the others' members.
  void exchange_results();
  /// Has some rank run each slice of a simulation, and gives all of them the results.
  void simulate(size_t slice, FunctionRef<void(size_t)> run_slice);
  /// Runs the strategy's update, in such a way that a later sum over the ranks counts it once.
  void learn(Step step, FunctionRef<void()> update);

  /// Calls `add`, which adds a weighted sum of the directions to the gradient.
  void add_to_gradient(Span<float> factors, FunctionRef<void(Span<float>)> add);
  /// Calls `add`, which sets the two flat vectors to weighted sums of the directions.
  void sum_noise(Span<float> factors, float* sum, Span<float> square_factors, float* square_sum,
                 FunctionRef<void(Span<float>, Span<float>)> add);
  /// Makes a flat gradient that the ranks found on different data the same on all.
  void join_guide(float* gradient);

 private:
  /// Copies of gradients, by segment.
  using Stash = std::vector<Buffer>;

  void describe(Fingerprint& facts) const;
  /// An all-gather that also compares the searches.
  void exchange_message(Communicator::Transfer transfer);
  /// Joins what the ranks' graphs have read, so that the same weights learn on all.
  void exchange_reads();
  Members share_of(unsigned rank) const;
  void transfer_slice(StateArchive& archive, size_t index, size_t slice);
  /// The factors of this rank's directions, and 0 for the others.
  Span<float> own_factors(Span<float> factors, std::vector<float>& own) const;
  bool learns(size_t segment) const;
  void stash_gradient(size_t segment, Stash& stash) const;

  std::shared_ptr<Communicator> job_;
  ESTrainer& es_;
  mpi::Exchange exchange_;
  uint64_t steps_ = 0;
  /// Generations in which every slice that this rank ran has thrown.
  unsigned failures_in_a_row_ = 0;

  // Kept between generations for their memory.
  std::vector<uint8_t> ran_;
  std::vector<uint32_t> indices_;
  std::vector<uint64_t> marks_;
  std::vector<size_t> summed_;
  std::vector<float> factors_, square_factors_;
  std::vector<DeviceArray> stretches_;
  Stash before_update_, before_sum_;
};

}  // namespace dynet::detail
