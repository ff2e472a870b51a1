#include "dynet_lite/evolution/es_trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/distributed/shared_search.h"
#include "dynet_lite/evolution/hash.h"
#include "dynet_lite/evolution/search.h"
#include "dynet_lite/ops/population.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet {
namespace {

using detail::join;
using detail::keyed_word;
using detail::message_of;
using detail::require;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kMaxSigma = 1e30;
constexpr const char* kWeightsMoved =
    ": the weights changed while a generation was open, so its members are no longer theirs; "
    "update or load between generations, and begin a new one";

// With a generation's seed, it gives all its graphs the same dropout masks wherever they run.
using detail::NoiseScope;

/// Empty if a search with this sigma can go on.
std::string reason_to_stop(double sigma, float least, const detail::SearchSpace& space) {
  if (std::isnan(sigma) || sigma > kMaxSigma) {
    return join("sigma has diverged to ", sigma, "; the objective may have no optimum");
  }
  if (sigma < least) return join("sigma has shrunk to ", sigma, ", below min_sigma ", least);
  if (space.can_resolve(sigma)) return {};
  return join("sigma has shrunk to ", sigma, ", too small to change any weight in a float");
}

/// Large enough to amortise a forward pass, and small enough that many threads or ranks get some.
/// It does not follow their number, since results may depend on the slices.
size_t default_slice(size_t population) { return std::clamp<size_t>(population / 16 * 2, 32, 64); }

}  // namespace

ESTrainer::ESTrainer(Trainer& trainer, const ESOptions& options)
    : ESTrainer(*trainer.model, options) {
  trainer_ = trainer.weak_pointer();
}

ESTrainer::ESTrainer(const ParameterCollection& model, const ESOptions& options)
    : model_(model), options_(options) {
  options_.validate();
  traits_ = options_.strategy()->traits();
  if (!options_.sampler) options_.sampler = std::make_shared<GaussianSampling>();
  if (options_.seed == 0) {
    const detail::CommonRandomScope common;
    const detail::NoiseKey key = detail::next_noise_key();
    options_.seed = keyed_word(key.seed, key.stream);
  }
}

ESTrainer::~ESTrainer() = default;

ESStats ESTrainer::minimize(FunctionRef<Expression(ComputationGraph&)> objective) {
  return run(objective, Goal::kMinimize, Step::kUpdate);
}

ESStats ESTrainer::maximize(FunctionRef<Expression(ComputationGraph&)> objective) {
  return run(objective, Goal::kMaximize, Step::kUpdate);
}

ESStats ESTrainer::accumulate_gradient(FunctionRef<Expression(ComputationGraph&)> loss) {
  return run(loss, Goal::kMinimize, Step::kAccumulate);
}

ESStats ESTrainer::run(FunctionRef<Expression(ComputationGraph&)> objective, Goal goal, Step step) {
  check_step(step);
  if (!open(goal)) return stats_;
  const detail::Members members = own_members();
  graph_values_.resize(members.count);
  const auto score = [&] {
    ComputationGraph graph;
    detail::set_population(graph, search_->view(), members);
    const Expression scalar = objective(graph);
    // The objective may write weights, as nothing that differs by member has been read yet.
    version_ = search_->space().version();
    detail::evaluate_population(scalar, graph_values_.data());
  };
  abandon_if_throws([&] { ranks_ ? ranks_->evaluate(score) : score(); });
  std::copy(graph_values_.begin(), graph_values_.end(), fitness_.begin() + members.first);
  std::fill(told_.begin(), told_.end(), 1);
  return finish(step);
}

ESStats ESTrainer::simulate(FunctionRef<void(Rollout&)> simulation, Step step) {
  check_step(step);
  if (!open(Goal::kMaximize)) return stats_;
  const size_t population = fitness_.size();
  size_t slice = options_.slice;
  if (slice == 0)
    slice = search_->space().on_gpu() && !ranks_ ? population : default_slice(population);
  rollouts_.resize((population + slice - 1) / slice);
  slice_errors_.assign(rollouts_.size(), nullptr);

  const auto run_slice = [&](size_t i) {
    const detail::Members members{i * slice, std::min(slice, population - i * slice)};
    const NoiseScope noise(generation_seed(detail::kGraphSeed));
    ComputationGraph graph;
    detail::set_population(graph, search_->view(), members);
    Rollout& rollout = rollouts_[i];
    rollout.seed_ = generation_seed(detail::kEpisodeSeed);
    rollout.mirrored_ = traits_.mirrored;
    rollout.normalizer_ = &normalizer_;
    rollout.begin(graph, members.first, members.count, &fitness_[members.first]);
    try {
      simulation(rollout);
    } catch (...) {
      slice_errors_[i] = std::current_exception();
      std::fill_n(&fitness_[members.first], members.count, kNaN);
    }
  };
  abandon_if_throws([&] {
    ranks_ ? ranks_->simulate(slice, run_slice) : detail::parallel_for(rollouts_.size(), run_slice);
    if (std::ranges::count(slice_errors_, nullptr) == 0) std::rethrow_exception(slice_errors_[0]);
    require<std::logic_error>(!weights_moved(), "simulate", kWeightsMoved);
    merged_ = normalizer_;
    for (size_t i = 0; i < rollouts_.size(); ++i) {
      if (slice_errors_[i] == nullptr) {
        merged_.merge(rollouts_[i].observed_);
      } else if (stats_.error.empty()) {
        stats_.error = message_of(slice_errors_[i]);
      }
    }
  });
  normalizer_ = merged_;
  std::fill(told_.begin(), told_.end(), 1);
  return conclude(step, true);
}

std::vector<Candidate> ESTrainer::ask(Goal goal) {
  if (open_ && weights_moved()) {
    const std::scoped_lock lock(population_mutex_, results_mutex_);
    close();
  }
  if (!open_ && !open(goal, true)) return {};
  require(goal == goal_, "ask: the open generation has the other goal; finish it first");
  const std::lock_guard lock(results_mutex_);
  std::vector<Candidate> candidates;
  const detail::Members own = own_members();
  candidates.reserve(own.count);
  for (size_t member = own.first; member < own.first + own.count; ++member) {
    if (told_[member] == 0) candidates.push_back({generation_, member});
  }
  return candidates;
}

double ESTrainer::evaluate(const Candidate& candidate,
                           FunctionRef<double(ComputationGraph&)> function) {
  const std::shared_lock lock(population_mutex_);
  if (!is_open(candidate)) return kNaN;
  require<std::logic_error>(!weights_moved(), "evaluate", kWeightsMoved);
  const NoiseScope noise(generation_seed(detail::kGraphSeed));
  try {
    ComputationGraph graph;
    detail::set_population(graph, search_->view(), {candidate.member, 1});
    return function(graph);
  } catch (...) {
    const std::lock_guard results_lock(results_mutex_);
    if (stats_.error.empty()) stats_.error = message_of(std::current_exception());
    return kNaN;
  }
}

std::vector<float> ESTrainer::weights_of(const Candidate& candidate) const {
  const std::shared_lock lock(population_mutex_);
  if (!is_open(candidate)) return {};
  require<std::logic_error>(!weights_moved(), "weights_of", kWeightsMoved);
  std::vector<float> weights(search_->space().size());
  search_->read_member(candidate.member, weights.data());
  return weights;
}

bool ESTrainer::tell(const Candidate& candidate, double value) {
  const std::lock_guard lock(results_mutex_);
  if (!is_open(candidate)) {
    require(candidate.generation < std::max(generation_, first_unopened_), "tell: generation ",
            candidate.generation, " has not been opened; tell only of candidates that ask gave");
    ++late_;
    return false;
  }
  if (std::exchange(told_[candidate.member], 1) != 0) return false;
  fitness_[candidate.member] = value;
  return true;
}

ESStats ESTrainer::finish(Step step) { return conclude(step, false); }

ESStats ESTrainer::conclude(Step step, bool gathered) {
  check_step(step);
  const std::unique_lock population_lock(population_mutex_);
  const std::lock_guard results_lock(results_mutex_);
  if (!stats_.stopped.empty()) return stats_;
  require<std::logic_error>(open_, "finish: no generation is open; call ask first");
  if (ranks_ && !gathered) ranks_->exchange_results();
  close();
  // A write through a Tensor leaves the version as it is.
  const bool moved = digest_ ? *digest_ != search_->space().digest() : weights_moved();
  require<std::logic_error>(!moved, "finish", kWeightsMoved);
  summarize();
  if (goal_ == Goal::kMinimize) {
    for (double& fitness : fitness_) fitness = -fitness;
  }
  for (size_t i = 0; traits_.mirrored && i < told_.size(); i += 2) {
    told_[i] = told_[i + 1] = told_[i] & told_[i + 1];
  }
  const auto learn = [&] { search_->learn(fitness_, told_); };
  ranks_ ? ranks_->learn(step, learn) : learn();
  if (step == Step::kUpdate && traits_.yields_gradient) trainer_.lock()->update();
  return stats_;
}

void ESTrainer::set_column_weights(const ParameterStorageBase& parameter,
                                   std::vector<float> weights) {
  require(traits_.plain_noise, "set_column_weights: ", traits_.name,
          " shapes its own noise; use openai_es or ars");
  require(search_ == nullptr, "set_column_weights: the search has begun; call it earlier");
  require(model_.get_storage().holds(parameter) && parameter.updated,
          "set_column_weights: ", parameter.name, " is not an updated parameter of the collection");
  const ColumnSampler check(detail::columns_of(parameter), options_.columns, weights);
  column_weights_[parameter.id] = std::move(weights);
}

bool ESTrainer::open(Goal goal, bool takes_digest) {
  const std::unique_lock population_lock(population_mutex_);
  const std::lock_guard results_lock(results_mutex_);
  open_ = false;
  if (search_ == nullptr || !search_->space().matches(model_)) {
    search_ = std::make_unique<detail::Search>(model_, options_, column_weights_);
  }
  const float scheduled =
      options_.schedule ? options_.schedule(options_.sigma, generation_) : options_.sigma;
  const float sigma = scheduled * options_.sampler->config().std;
  stats_ = {.generation = generation_, .sigma = sigma * search_->strategy().spread()};
  stats_.stopped = reason_to_stop(stats_.sigma, options_.min_sigma, search_->space());
  if (!stats_.stopped.empty()) return false;

  search_->begin(generation_, drawn_, sigma, ranks_.get());
  version_ = search_->space().version();
  digest_ = takes_digest ? std::optional(search_->space().digest()) : std::nullopt;
  first_unopened_ = std::max(first_unopened_, generation_ + 1);
  fitness_.assign(search_->population(), kNaN);
  told_.assign(search_->population(), 0);
  goal_ = goal;
  open_ = true;
  return true;
}

void ESTrainer::abandon_if_throws(FunctionRef<void()> score) {
  try {
    score();
  } catch (...) {
    const std::scoped_lock lock(population_mutex_, results_mutex_);
    open_ = false;
    throw;
  }
}

void ESTrainer::close() {
  open_ = false;
  ++generation_;
  drawn_ += search_->directions();
}

bool ESTrainer::weights_moved() const {
  const detail::SearchSpace& space = search_->space();
  // A caller may try a candidate in the model, and then put the weights back.
  return space.version() != version_ && (!digest_ || *digest_ != space.digest());
}

void ESTrainer::check_step(Step step) const {
  if (step == Step::kAccumulate) {
    require(traits_.yields_gradient, "ESTrainer: ", traits_.name,
            " yields no gradient to accumulate; use minimize, or a strategy such as openai_es");
  } else {
    require(!trainer_.expired() || !traits_.yields_gradient, "ESTrainer: ", traits_.name,
            " needs a Trainer to apply its gradient, and has none or it is gone; construct the "
            "ESTrainer from one that outlives it");
  }
}

detail::Members ESTrainer::own_members() const {
  return ranks_ ? ranks_->own_members() : detail::Members{0, fitness_.size()};
}

bool ESTrainer::is_open(const Candidate& candidate) const {
  if (!open_ || candidate.generation != generation_) return false;
  require(candidate.member < told_.size(), "ESTrainer: there is no member ", candidate.member,
          " in a population of ", told_.size());
  return true;
}

void ESTrainer::summarize() {
  finite_values_.clear();
  for (size_t member = 0; member < told_.size(); ++member) {
    if (told_[member] == 0) {
      ++stats_.missing;
    } else if (!std::isfinite(fitness_[member])) {
      ++stats_.failed;
    } else {
      finite_values_.push_back(fitness_[member]);
    }
  }
  if (!finite_values_.empty()) {
    stats_.best = std::ranges::max(finite_values_);
    stats_.worst = std::ranges::min(finite_values_);
    stats_.mean = detail::FitnessMoments(finite_values_).mean();
  }
  if (goal_ == Goal::kMinimize) std::swap(stats_.best, stats_.worst);
  stats_.late = std::exchange(late_, 0);
}

uint64_t ESTrainer::generation_seed(uint64_t use) const {
  return keyed_word(keyed_word(options_.seed, use), generation_);
}

}  // namespace dynet
