#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/evolution/normalizer_layer.h"
#include "dynet_lite/evolution/options/options.h"
#include "dynet_lite/evolution/rollout.h"
#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

namespace detail {
class GpuRanking;
class Search;
struct Simulator;
struct Members;
}  // namespace detail

/// How a generation went.
struct ESStats {
  /// The number of the generation, from 0.
  uint64_t generation = 0;
  /// The mean, the best and the worst of the members' finite values. NaN if there was none.
  double mean = std::numeric_limits<double>::quiet_NaN();
  double best = mean;
  double worst = mean;
  /// The largest standard deviation of a weight's perturbation.
  double sigma = 0;
  /// Members whose value was not finite or whose evaluation threw. They rank worst.
  size_t failed = 0;
  /// Members never told. They take no part, nor do their mirrors.
  size_t missing = 0;
  /// Results of earlier generations that came during this one, and were dropped.
  size_t late = 0;
  /// The message of an exception that an evaluation threw.
  std::string error{};
  /// If not empty, why the search cannot go on. Nothing was evaluated or changed.
  std::string stopped{};
};

/// Names a member. It may be sent to another process that has the same weights, options and seed.
struct Candidate {
  uint64_t generation;
  uint64_t member;
};

/// Whether lower or higher values are better.
enum class Goal { kMinimize, kMaximize };

/// What becomes of a generation's gradient: the Trainer applies it, or it is only added to the
/// parameters' gradient, for a later update().
enum class Step { kUpdate, kAccumulate };

/// Trains the updated parameters of a collection by an evolution strategy. If that set changes, the
/// strategy starts afresh. Those that graphs read only as constants stay as they are. Any thread
/// may call evaluate, weights_of and tell; the rest are for one.
class ESTrainer {
 public:
  /// Builds a scalar for one network. A minibatch of scalars is summed.
  using Objective = std::function<Expression(ComputationGraph&)>;
  /// Runs the episodes of a slice of members. Slices run at the same time on several threads.
  using Simulation = std::function<void(Rollout&)>;

  /// Searches the trainer's collection, and has the trainer apply the gradients while it lives.
  explicit ESTrainer(Trainer& trainer, const ESOptions& options = {});
  /// Searches a collection with no trainer: to accumulate gradients, or with a strategy that moves
  /// the weights itself.
  explicit ESTrainer(const ParameterCollection& model, const ESOptions& options = {});
  ~ESTrainer();

  /// Runs one generation that lowers a scalar, summed over its minibatch. It calls `objective` once
  /// for all members. A generation that ask has opened starts anew.
  ESStats minimize(FunctionRef<Expression(ComputationGraph&)> objective);
  /// Runs one generation that raises a scalar, summed over its minibatch. It calls `objective` once
  /// for all members. A generation that ask has opened starts anew.
  ESStats maximize(FunctionRef<Expression(ComputationGraph&)> objective);
  /// Adds the estimate of the gradient of `loss` to the parameters' gradient, and updates nothing.
  ESStats accumulate_gradient(FunctionRef<Expression(ComputationGraph&)> loss);
  /// Runs one generation that maximises the rewards. If a slice throws, its members fail; if all
  /// slices do, the exception is passed on and the weights do not change.
  ESStats simulate(FunctionRef<void(Rollout&)> simulation, Step step = Step::kUpdate);

  /// Opens a generation if none is open, and lists its candidates that have no result yet. There
  /// are none once the search has stopped. After mpi::distribute they are this rank's share. If the
  /// weights change while it is open, ask drops it and opens the next, and evaluate, weights_of and
  /// finish throw.
  std::vector<Candidate> ask(Goal goal = Goal::kMinimize);
  /// Calls `function` on a graph whose parameters are the candidate's, and returns its result: NaN
  /// if it throws, or if the candidate's generation is not open.
  double evaluate(const Candidate& candidate, FunctionRef<double(ComputationGraph&)> function);
  /// The candidate's weights: dense parameters in order, then tables. Empty if its generation is
  /// not open.
  std::vector<float> weights_of(const Candidate& candidate) const;
  /// Under ESOptions::windows, whether a candidate of the open generation has new noise, and so
  /// must start a new episode. Else it goes on with that of the same member in the last generation.
  bool starts_episode(const Candidate& candidate) const;
  /// Records a candidate's result, or NaN for a failure. False if it came late or twice.
  bool tell(const Candidate& candidate, double value);
  /// Waits for calls to evaluate that are under way, and learns from the results told so far.
  ESStats finish(Step step = Step::kUpdate);

  /// Makes some columns of a parameter, or rows of a table, likelier to be perturbed under
  /// ESOptions::columns. One of weight 0 never is. Call it before the first generation.
  void set_column_weights(const ParameterStorageBase& parameter, std::vector<float> weights);

  /// The options, with the seed and the sampler filled in.
  const ESOptions& options() const { return options_; }
  /// How many generations have finished.
  uint64_t generation() const { return generation_; }
  /// The statistics behind Rollout::normalized_input.
  const ObservationNormalizer& normalizer() const { return normalizer_; }
  /// Keeps those statistics in a layer of the policy's model, so that they are saved with it. Each
  /// generation goes on from what the layer holds.
  void use_normalizer(const nn::Normalizer& layer);

  /// Writes the seed, the generation, the normalizer and the strategy's state, to the bit. The
  /// weights and the Trainer are saved apart.
  void save(std::ostream& out) const;
  /// Reads what save wrote, dropping any open generation. If it throws, nothing has changed.
  void populate(std::istream& in);
  /// Shares each generation among the ranks of a job. Programs call mpi::distribute instead.
  void distribute(std::shared_ptr<detail::Communicator> communicator, bool splits_sums);

 private:
  // The core, in es_trainer.cc. A driver opens a generation, scores it, and calls finish.

  /// Runs a generation in which `score` sets `fitness_`. If that throws, the generation is dropped
  /// and not counted.
  ESStats drive(Goal goal, Step step, FunctionRef<void()> score);
  /// Opens the current generation anew, for ask or for a driver. False if the search has stopped.
  bool open(Goal goal, bool by_ask);
  /// Closes the open generation and counts it. Both locks are held.
  void close();
  bool is_open(const Candidate& candidate) const;
  void check_step(Step step) const;
  /// Whether the weights differ from those on which the open generation was drawn.
  bool weights_changed() const;
  static void require_same_weights(const char* op, bool same);
  uint64_t generation_seed(uint64_t use) const;
  void summarize();

  // What ranks exchange, in es_ranks.cc.

  /// The members that a rank scores, in whole pairs. It may have none.
  detail::Members share_of(unsigned rank) const;
  /// This rank's share, or if that is empty the first pair, so that all ranks run the same code.
  detail::Members own_members() const;
  /// Checks that the ranks agree, and gives all of them the results that `transfer` lists.
  void gather(detail::Communicator::Transfer transfer);
  /// Gathers what each rank was told of its share.
  void gather_shares();
  void describe(detail::Fingerprint& fingerprint) const;

  /// The driver in minimize.cc.
  ESStats optimize(FunctionRef<Expression(ComputationGraph&)> objective, Goal goal, Step step);

  ParameterCollection model_;
  std::weak_ptr<Trainer> trainer_;
  ESOptions options_;
  StrategyTraits traits_;
  std::map<uint64_t, std::vector<float>> column_weights_;
  std::unique_ptr<detail::Search> search_;
  std::shared_ptr<detail::Simulator> simulator_;
  ObservationNormalizer normalizer_;
  std::optional<nn::Normalizer> normalizer_layer_;
  /// By slice, under ESOptions::windows.
  std::vector<detail::CarriedEpisodes> episodes_;
  uint64_t generation_ = 0;
  /// The directions of all earlier generations, whose populations may have had other sizes.
  uint64_t drawn_ = 0;
  /// No candidate has had this generation, or a later one.
  uint64_t first_unopened_ = 0;
  size_t late_ = 0;

  std::shared_ptr<detail::Communicator> communicator_ = detail::single_rank();
  bool splits_sums_ = false;
  /// How many generations the ranks have gathered.
  uint64_t gathers_ = 0;

  /// Shared by those who read the population, and held alone to change it.
  mutable std::shared_mutex population_mutex_;
  /// Taken second. Opening and closing a generation needs both.
  std::mutex results_mutex_;

  // Of the open generation.
  bool open_ = false;
  bool gathered_ = false;
  Goal goal_ = Goal::kMinimize;
  /// Of the weights, when it was opened. Only ask takes the checksum.
  uint64_t version_ = 0;
  std::optional<uint64_t> checksum_;
  ESStats stats_;
  std::vector<double> fitness_, finite_values_;
  std::vector<uint8_t> told_;
  /// If not null, it has the fitnesses in place of `fitness_`.
  detail::GpuRanking* gpu_ranking_ = nullptr;
};

}  // namespace dynet
