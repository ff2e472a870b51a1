// Ask and tell, which is the core of an ESTrainer.

#include "dynet_lite/evolution/es_trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/search/search.h"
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

/// Empty if a search with this sigma can go on.
std::string reason_to_stop(double sigma, float least, const detail::SearchSpace& space,
                           uint64_t generation) {
  if (std::isnan(sigma) || sigma > kMaxSigma) {
    return join("sigma has diverged to ", sigma, "; the objective may have no optimum");
  }
  if (sigma < least) return join("sigma has shrunk to ", sigma, ", below min_sigma ", least);
  // Reading a weight waits for a GPU, which an ordinary sigma is seldom worth.
  if (space.on_gpu() && sigma > 1e-4 && generation % 16 != 0) return {};
  if (space.can_resolve(sigma)) return {};
  return join("sigma has shrunk to ", sigma, ", too small to change any weight in a float");
}

/// Pairs in different windows of their episodes earn on different scales, so only the difference
/// within each counts.
void center_pair(double& plus, double& minus) {
  const bool are_finite = std::isfinite(plus) && std::isfinite(minus);
  const double half_gap = are_finite ? plus / 2 - minus / 2 : 0;
  if (std::isfinite(plus)) plus = half_gap;
  if (std::isfinite(minus)) minus = -half_gap;
}

}  // namespace

ESTrainer::ESTrainer(Trainer& trainer, const ESOptions& options)
    : ESTrainer(*trainer.model, options) {
  trainer_ = trainer.weak_pointer();
}

ESTrainer::ESTrainer(const ParameterCollection& model, const ESOptions& options)
    : model_(model), options_(options) {
  options_.validate();
  traits_ = options_.strategy()->traits();
  // The saved state of these has more parts, so it must not pass for another's.
  if (!options_.bounds.lower.empty()) traits_.name.insert(0, "bounded ");
  if (options_.windows > 1) traits_.name.insert(0, "windowed ");
  if (!options_.sampler) options_.sampler = std::make_shared<GaussianSampling>();
  if (options_.seed == 0) {
    const detail::CommonRandomScope common;
    const detail::NoiseKey key = detail::next_noise_key();
    options_.seed = keyed_word(key.seed, key.stream);
  }
}

ESTrainer::~ESTrainer() = default;

std::vector<Candidate> ESTrainer::ask(Goal goal) {
  if (open_ && weights_changed()) {
    const std::scoped_lock lock(population_mutex_, results_mutex_);
    close();
  }
  if (!open_ && !open(goal, /*by_ask=*/true)) return {};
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
  require_same_weights("evaluate", !weights_changed());
  const detail::NoiseScope noise(generation_seed(detail::kGraphSeed));
  try {
    ComputationGraph graph;
    detail::set_population(graph, *search_, {candidate.member, 1});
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
  require_same_weights("weights_of", !weights_changed());
  std::vector<float> weights(search_->space().size());
  search_->read_member(candidate.member, weights.data());
  return weights;
}

bool ESTrainer::starts_episode(const Candidate& candidate) const {
  const std::shared_lock lock(population_mutex_);
  return !is_open(candidate) || search_->age_of(candidate.member) == 0;
}

void ESTrainer::use_normalizer(const nn::Normalizer& layer) {
  nn::Normalizer own = layer;
  if (own.statistics().count() == 0) own.set_statistics(normalizer_);
  normalizer_ = own.statistics();
  normalizer_layer_ = own;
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

ESStats ESTrainer::finish(Step step) {
  check_step(step);
  const std::scoped_lock lock(population_mutex_, results_mutex_);
  if (!stats_.stopped.empty()) return stats_;
  require<std::logic_error>(open_, "finish: no generation is open; call ask first");
  if (!gathered_) gather_shares();
  close();
  // A write through a Tensor leaves the version as it is.
  require_same_weights("finish",
                       checksum_ ? *checksum_ == search_->space().checksum() : !weights_changed());
  const std::shared_ptr<Trainer> trainer = step == Step::kUpdate ? trainer_.lock() : nullptr;
  if (gpu_ranking_ != nullptr) {
    search_->learn_on_gpu(*gpu_ranking_, goal_ == Goal::kMinimize, trainer.get());
    // The update waits for the gradient's norm, and the fitnesses arrive with that.
    if (trainer) trainer->update();
    gpu_ranking_->read_fitness(fitness_);
    summarize();
    return stats_;
  }
  summarize();
  if (goal_ == Goal::kMinimize) {
    for (double& fitness : fitness_) fitness = -fitness;
  }
  for (size_t i = 0; traits_.mirrored && i < told_.size(); i += 2) {
    told_[i] = told_[i + 1] = told_[i] & told_[i + 1];
    if (options_.windows > 1) center_pair(fitness_[i], fitness_[i + 1]);
  }
  search_->learn(fitness_, told_, trainer.get());
  if (step == Step::kUpdate && traits_.yields_gradient) trainer->update();
  return stats_;
}

void ESTrainer::set_column_weights(const ParameterStorageBase& parameter,
                                   std::vector<float> weights) {
  require(traits_.plain_noise, "set_column_weights: ", traits_.name,
          " shapes its own noise; use a strategy such as openai_es");
  require(search_ == nullptr, "set_column_weights: the search has begun; call it earlier");
  require(model_.get_storage().holds(parameter) && parameter.updated,
          "set_column_weights: ", parameter.name, " is not an updated parameter of the collection");
  const ColumnSampler check(detail::columns_of(parameter), options_.columns, weights);
  column_weights_[parameter.id] = std::move(weights);
}

ESStats ESTrainer::drive(Goal goal, Step step, FunctionRef<void()> score) {
  check_step(step);
  if (!open(goal, /*by_ask=*/false)) return stats_;
  try {
    score();
  } catch (...) {
    const std::scoped_lock lock(population_mutex_, results_mutex_);
    open_ = false;
    throw;
  }
  return finish(step);
}

bool ESTrainer::open(Goal goal, bool by_ask) {
  const std::scoped_lock lock(population_mutex_, results_mutex_);
  open_ = false;
  if (search_ == nullptr || !search_->space().matches(model_)) {
    search_ = std::make_unique<detail::Search>(model_, options_, column_weights_);
    episodes_.clear();
  }
  const float scheduled =
      options_.schedule ? options_.schedule(options_.sigma, generation_) : options_.sigma;
  const float sigma = scheduled * options_.sampler->config().std;
  stats_ = {.generation = generation_, .sigma = sigma * search_->strategy().spread()};
  stats_.stopped = reason_to_stop(stats_.sigma, options_.min_sigma, search_->space(), generation_);
  if (!stats_.stopped.empty()) return false;

  search_->begin(generation_, drawn_, sigma, *communicator_, splits_sums_);
  version_ = search_->space().version();
  checksum_ = by_ask ? std::optional(search_->space().checksum()) : std::nullopt;
  first_unopened_ = std::max(first_unopened_, generation_ + 1);
  fitness_.assign(search_->population(), kNaN);
  told_.assign(search_->population(), by_ask ? 0 : 1);  // A driver scores every member.
  gathered_ = false;
  gpu_ranking_ = nullptr;
  goal_ = goal;
  open_ = true;
  return true;
}

void ESTrainer::close() {
  open_ = false;
  ++generation_;
  drawn_ += search_->directions();
}

bool ESTrainer::weights_changed() const {
  const detail::SearchSpace& space = search_->space();
  // A caller may try a candidate in the model, and then put the weights back.
  return space.version() != version_ && (!checksum_ || *checksum_ != space.checksum());
}

void ESTrainer::require_same_weights(const char* op, bool same) {
  require<std::logic_error>(
      same, op,
      ": the weights changed while a generation was open, so its members are no longer theirs; "
      "update or load between generations, and begin a new one");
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
