#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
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
#include "dynet_lite/evolution/options.h"
#include "dynet_lite/evolution/rollout.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

namespace detail {
class Search;
class SharedSearch;
struct Members;
}  // namespace detail

/// How a generation went.
struct ESStats {
  /// Its number, from 0.
  uint64_t generation = 0;
  /// Over the members that gave a finite value, in the objective's own sign. NaN if none did.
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
  /// With no trainer: to accumulate gradients, or for a strategy that moves the weights itself.
  explicit ESTrainer(const ParameterCollection& model, const ESOptions& options = {});
  ~ESTrainer();

  /// Runs one generation, calling `objective` once. Like simulate, it starts an open one anew.
  ESStats minimize(FunctionRef<Expression(ComputationGraph&)> objective);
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
  /// Records a result, or NaN for a failure. False if it came late or twice, and was dropped.
  bool tell(const Candidate& candidate, double value);
  /// Waits for calls to evaluate that are under way, and learns from the results told so far.
  ESStats finish(Step step = Step::kUpdate);

  /// Makes some columns of a parameter, or rows of a table, likelier to be perturbed under
  /// ESOptions::columns. One of weight 0 never is. Call it before the first generation.
  void set_column_weights(const ParameterStorageBase& parameter, std::vector<float> weights);

  /// With the seed and the sampler filled in.
  const ESOptions& options() const { return options_; }
  /// How many generations have finished.
  uint64_t generation() const { return generation_; }
  /// The statistics behind Rollout::normalized_input. A trained policy needs them too.
  const ObservationNormalizer& normalizer() const { return normalizer_; }

  /// Writes the seed, the generation, the normalizer and the strategy's state, to the bit. The
  /// weights and the Trainer are saved apart.
  void save(std::ostream& out) const;
  /// Reads that back, dropping any open generation. If it throws, nothing has changed.
  void populate(std::istream& in);

 private:
  friend class detail::SharedSearch;

  /// Opens the current generation anew. False if the search has stopped.
  bool open(Goal goal, bool takes_digest = false);
  /// Closes the open generation, without counting it, if `score` throws.
  void abandon_if_throws(FunctionRef<void()> score);
  /// Closes the open generation and counts it. Both locks are held.
  void close();
  void check_step(Step step) const;
  /// Whether the weights differ from those on which the open generation was drawn.
  bool weights_moved() const;
  ESStats run(FunctionRef<Expression(ComputationGraph&)> objective, Goal goal, Step step);
  /// Those that this process scores.
  detail::Members own_members() const;
  /// Like finish, where `gathered` says that this rank has the results of all.
  ESStats conclude(Step step, bool gathered);
  bool is_open(const Candidate& candidate) const;
  void summarize();
  uint64_t generation_seed(uint64_t use) const;

  ParameterCollection model_;
  std::weak_ptr<Trainer> trainer_;
  ESOptions options_;
  StrategyTraits traits_;
  std::map<uint64_t, std::vector<float>> column_weights_;
  std::unique_ptr<detail::Search> search_;
  /// Null unless mpi::distribute has set it.
  std::unique_ptr<detail::SharedSearch> ranks_;
  ObservationNormalizer normalizer_;
  uint64_t generation_ = 0;
  /// The directions of all earlier generations, whose populations may have had other sizes.
  uint64_t drawn_ = 0;

  /// Shared by those who read the population, and held alone to change it.
  mutable std::shared_mutex population_mutex_;
  /// Taken second. Opening and closing a generation needs both.
  std::mutex results_mutex_;
  bool open_ = false;
  /// No candidate has had this generation, or a later one.
  uint64_t first_unopened_ = 0;
  /// Of the weights, when the generation was opened. Only ask takes the digest.
  uint64_t version_ = 0;
  std::optional<uint64_t> digest_;
  Goal goal_ = Goal::kMinimize;
  ESStats stats_;
  size_t late_ = 0;
  std::vector<double> fitness_;
  std::vector<uint8_t> told_;

  // Kept between generations for their memory.
  std::vector<double> graph_values_, finite_values_;
  ObservationNormalizer merged_;
  std::vector<Rollout> rollouts_;
  std::vector<std::exception_ptr> slice_errors_;
};

}  // namespace dynet
