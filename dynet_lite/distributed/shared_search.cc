// How ranks score a population.

#include "dynet_lite/distributed/shared_search.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/evolution/hash.h"
#include "dynet_lite/evolution/search.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet::detail {
namespace {

uint64_t fingerprint_of(RandomState state) {
  const NoiseState& noise = state.noise;
  return keyed_word(keyed_word(keyed_word(noise.seed, noise.thread), noise.draws), state.engine());
}

/// The strategy and the sampler may be the user's own, so the sampler is judged by its numbers.
void describe_options(const ESOptions& options, const StrategyTraits& traits, Fingerprint& facts) {
  facts.add("the strategy ", traits.name, traits.mirrored ? ", mirrored" : "");
  facts.add("population ", options.population);
  facts.add("sigma ", options.sigma);
  facts.add("noise of rank ", options.rank);
  facts.add("slice ", options.slice);
  facts.add("min_sigma ", options.min_sigma);
  facts.add("independent_noise ", options.independent_noise);
  facts.add("columns ", options.columns.by_run, ", ", options.columns.by_step, ", ",
            options.columns.by_example);
  facts.add("seed ", options.seed);
  float number = 0;
  options.sampler->resampling(options.sampler->key_of(0, 1), &number, 1);
  facts.add("a sampler that starts with ", number);
}

}  // namespace

void SharedSearch::attach(ESTrainer& es, mpi::Exchange exchange) {
  auto shared = std::make_unique<SharedSearch>(es, exchange);
  world()->barrier("mpi::distribute", [&](Fingerprint& facts) {
    require<std::logic_error>(!es.open_, "mpi::distribute: a generation is open; finish it first");
    facts.add(exchange == mpi::Exchange::kFitness ? "Exchange::kFitness" : "Exchange::kSums");
    shared->describe(facts);
    facts.add_weights(es.model_, true);
  });
  es.ranks_ = std::move(shared);
}

void SharedSearch::describe(Fingerprint& facts) const {
  // The model comes first, as the seed was drawn after its weights and so may differ with them.
  facts.add_layout(es_.model_);
  describe_options(es_.options_, es_.traits_, facts);
  facts.add("generation ", es_.generation_);
  if (const auto trainer = es_.trainer_.lock()) trainer->describe(facts, steps_ == 0);
}

void SharedSearch::exchange_message(Communicator::Transfer transfer) {
  const auto describe_step = [&](Fingerprint& facts) {
    describe(facts);
    facts.add(es_.goal_ == Goal::kMinimize ? "Goal::kMinimize" : "Goal::kMaximize");
    if (job_->compares_weights_at(steps_)) facts.add_weights(es_.model_, false);
    facts.add("a sigma of ", es_.stats_.sigma, " in this generation");
  };
  bool has_constants = false;
  const auto with_flag = [&](unsigned rank, StateArchive& archive) {
    bool flag = es_.search_->reads().has_constants();
    archive(flag);
    has_constants = has_constants || flag;
    transfer(rank, archive);
  };
  job_->all_gather("a generation", with_flag, describe_step);
  ++steps_;
  if (has_constants) exchange_reads();
}

void SharedSearch::exchange_reads() {
  const SearchReads& reads = es_.search_->reads();
  reads.list_marks(marks_);
  const auto transfer = [&](unsigned /*rank*/, StateArchive& archive) {
    archive.transfer_size(marks_, SIZE_MAX);
    archive.raw(marks_.data(), marks_.size());
    for (const uint64_t mark : marks_) reads.add_mark(mark);
  };
  job_->all_gather("a generation", transfer, describe_nothing);
}

Members SharedSearch::share_of(unsigned rank) const {
  const size_t population = es_.fitness_.size();
  const IndexRange pairs = job_->share((population + 1) / 2, rank);
  const size_t first = std::min(population, 2 * pairs.begin);
  return {first, std::min(population, 2 * pairs.end) - first};
}

Members SharedSearch::own_members() const {
  const Members own = share_of(job_->rank());
  return own.count > 0 ? own : share_of(0);
}

void SharedSearch::evaluate(FunctionRef<void()> objective) {
  const CommonRandomScope common;
  // A rank may have drawn by itself since the last generation, say to test the model.
  const uint64_t own = fingerprint_of(RandomState::current());
  bool differ = false;
  const auto compare = [&](unsigned /*rank*/, StateArchive& archive) {
    uint64_t print = own;
    archive(print);
    differ = differ || print != own;
  };
  job_->all_gather("a generation", compare, describe_nothing);
  if (differ) {
    RandomState state = RandomState::current();
    job_->broadcast("a generation", [&](StateArchive& archive) { archive.raw(&state, 1); });
    state.make_current();
  }
  job_->propagate_errors(objective);
}

void SharedSearch::exchange_results() {
  exchange_message([&](unsigned rank, StateArchive& archive) {
    const Members members = share_of(rank);
    std::string error = members.count > 0 ? es_.stats_.error : "";
    archive.raw(es_.fitness_.data() + members.first, members.count);
    archive.raw(es_.told_.data() + members.first, members.count);
    archive(error);
    if (archive.reads() && (rank == 0 || es_.stats_.error.empty())) es_.stats_.error = error;
  });
}

void SharedSearch::simulate(size_t slice, FunctionRef<void(size_t)> run_slice) {
  const size_t slices = es_.rollouts_.size();
  ran_.assign(slices, 0);
  for (Rollout& rollout : es_.rollouts_) rollout.job_ = job_.get();
  {
    // As in one process, where several slices go through the thread pool and a sole one does not.
    std::optional<FloatModeScope> mode;
    if (slices > 1) mode.emplace();
    job_->run_tasks(slices, [&](size_t i) {
      ran_[i] = 1;
      run_slice(i);
      return es_.slice_errors_[i] == nullptr;
    });
  }
  job_->propagate_errors([&] {
    indices_.clear();
    std::exception_ptr error;
    bool any_done = false;
    for (size_t i = 0; i < slices; ++i) {
      if (ran_[i] == 0) continue;
      indices_.push_back(i);
      if (es_.slice_errors_[i] == nullptr) any_done = true;
      if (error == nullptr) error = es_.slice_errors_[i];
    }
    // A failed episode must not end the job, but a rank that cannot simulate at all must.
    constexpr unsigned kFailuresOfABrokenRank = 3;
    if (any_done) failures_in_a_row_ = 0;
    if (!any_done && error != nullptr && ++failures_in_a_row_ >= kFailuresOfABrokenRank)
      std::rethrow_exception(error);
  });
  exchange_message([&](unsigned rank, StateArchive& archive) {
    if (archive.reads() && rank == job_->rank()) return;
    archive.transfer_size(indices_, slices);
    archive.raw(indices_.data(), indices_.size());
    for (const uint32_t index : indices_) transfer_slice(archive, index, slice);
  });
}

void SharedSearch::transfer_slice(StateArchive& archive, size_t index, size_t slice) {
  ObservationNormalizer& observed = es_.rollouts_.at(index).observed_;
  if (archive.reads()) observed.clear();
  archive.raw(&es_.fitness_[index * slice], std::min(slice, es_.fitness_.size() - index * slice));
  std::exception_ptr& error = es_.slice_errors_[index];
  bool failed = error != nullptr;
  bool has_observed = observed.count_ > 0;
  archive(failed, has_observed);
  if (failed) {
    std::string message = error ? message_of(error) : "";
    archive(message);
    if (archive.reads()) error = std::make_exception_ptr(std::runtime_error(message));
  } else if (has_observed) {
    archive.transfer_size(observed.mean_, SIZE_MAX);
    observed.squares_.resize(observed.mean_.size());
    archive(observed.count_, observed.mean_, observed.squares_);
  }
}

}  // namespace dynet::detail
