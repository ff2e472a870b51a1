// How ranks score a population.

#include "dynet_lite/distributed/shared_search.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/distributed/shared_trainer.h"
#include "dynet_lite/evolution/hash.h"
#include "dynet_lite/evolution/search.h"

namespace dynet::detail {
namespace {

enum class Outcome : uint8_t { kDone, kObserved, kFailed };

uint64_t fingerprint_of(RandomState state) {
  const NoiseState& noise = state.noise;
  return keyed_word(keyed_word(keyed_word(noise.seed, noise.thread), noise.draws), state.engine());
}

/// The strategy and the sampler may be the user's own, so the sampler is judged by its numbers.
void describe_options(const ESOptions& options, const StrategyTraits& traits, Facts& facts) {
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
  current_job()->meet(Meeting::kDistribute, [&](Facts& facts) {
    require<std::logic_error>(!es.open_, "mpi::distribute: a generation is open; finish it first");
    facts.add(exchange == mpi::Exchange::kFitness ? "Exchange::kFitness" : "Exchange::kSums");
    shared->describe(facts);
    facts.add_weights(es.model_, true);
  });
  es.ranks_ = std::move(shared);
}

void SharedSearch::describe(Facts& facts) const {
  // The model comes first, as the seed was drawn after its weights and so may differ with them.
  facts.add_layout(es_.model_);
  describe_options(es_.options_, es_.traits_, facts);
  facts.add("generation ", es_.generation_);
  if (const auto trainer = es_.trainer_.lock())
    SharedTrainer::describe(*trainer, steps_ == 0, facts);
}

void SharedSearch::exchange_message(FunctionRef<void(unsigned, MessageReader)> read) {
  const auto describe_step = [&](Facts& facts) {
    describe(facts);
    facts.add(es_.goal_ == Goal::kMinimize ? "Goal::kMinimize" : "Goal::kMaximize");
    if (job_->checks_at(steps_)) facts.add_weights(es_.model_, false);
    facts.add("a sigma of ", es_.stats_.sigma, " in this generation");
  };
  // The last byte says whether the ranks must compare their reads.
  message_.put(es_.search_->reads().has_constants());
  const auto messages = job_->meet(Meeting::kGeneration, describe_step, message_.bytes());
  ++steps_;
  bool has_constants = false;
  for (unsigned rank = 0; rank < job_->size(); ++rank) {
    const std::string_view message = messages[rank];
    has_constants = has_constants || message.back() != 0;
    read(rank, MessageReader(message.substr(0, message.size() - 1)));
  }
  if (has_constants) exchange_reads();
}

void SharedSearch::exchange_reads() {
  const SearchReads& reads = es_.search_->reads();
  reads.list_marks(marks_);
  message_.clear();
  message_.put(marks_.data(), marks_.size());
  for (const std::string_view message : job_->meet(Meeting::kGeneration, message_.bytes())) {
    for (MessageReader reader(message); !reader.done();) reads.add_mark(reader.get<uint64_t>());
  }
}

Members SharedSearch::share_of(unsigned rank) const {
  const size_t population = es_.fitness_.size();
  const TaskRange pairs = job_->share((population + 1) / 2, rank);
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
  message_.clear();
  message_.put(fingerprint_of(RandomState::current()));
  const auto prints = job_->meet(Meeting::kGeneration, message_.bytes());
  if (std::ranges::any_of(prints, [&](std::string_view print) { return print != prints[0]; })) {
    message_.clear();
    if (job_->rank() == 0) message_.put(RandomState::current());
    MessageReader first(job_->meet(Meeting::kGeneration, message_.bytes())[0]);
    first.get<RandomState>().make_current();
  }
  job_->attempt(objective);
}

void SharedSearch::exchange_results() {
  const Members own = share_of(job_->rank());
  message_.clear();
  message_.put(es_.fitness_.data() + own.first, own.count);
  message_.put(es_.told_.data() + own.first, own.count);
  message_.put_text(own.count > 0 ? std::string_view(es_.stats_.error) : "");
  exchange_message([&](unsigned rank, MessageReader reader) {
    if (rank == 0) es_.stats_.error.clear();
    const Members members = share_of(rank);
    reader.get(es_.fitness_.data() + members.first, members.count);
    reader.get(es_.told_.data() + members.first, members.count);
    if (es_.stats_.error.empty()) es_.stats_.error = reader.get_text();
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
  job_->attempt([&] {
    message_.clear();
    std::exception_ptr error;
    bool any_done = false;
    for (size_t i = 0; i < slices; ++i) {
      if (ran_[i] == 0) continue;
      write_slice(i, slice);
      if (es_.slice_errors_[i] == nullptr) any_done = true;
      if (error == nullptr) error = es_.slice_errors_[i];
    }
    // A failed episode must not end the job, but a rank that cannot simulate at all must.
    constexpr unsigned kFailuresOfABrokenRank = 3;
    if (any_done) failures_in_a_row_ = 0;
    if (!any_done && error != nullptr && ++failures_in_a_row_ >= kFailuresOfABrokenRank)
      std::rethrow_exception(error);
  });
  exchange_message([&](unsigned rank, MessageReader reader) {
    while (rank != job_->rank() && !reader.done()) read_slice(reader, slice);
  });
}

void SharedSearch::write_slice(size_t index, size_t slice) {
  message_.put(static_cast<uint32_t>(index));
  message_.put(&es_.fitness_[index * slice], std::min(slice, es_.fitness_.size() - index * slice));
  const ObservationNormalizer& observed = es_.rollouts_[index].observed_;
  if (es_.slice_errors_[index] != nullptr) {
    message_.put(Outcome::kFailed);
    message_.put_text(message_of(es_.slice_errors_[index]));
  } else if (observed.count_ == 0) {
    message_.put(Outcome::kDone);
  } else {
    message_.put(Outcome::kObserved);
    message_.put(observed.count_);
    message_.put(static_cast<uint32_t>(observed.mean_.size()));
    message_.put(observed.mean_.data(), observed.mean_.size());
    message_.put(observed.squares_.data(), observed.squares_.size());
  }
}

void SharedSearch::read_slice(MessageReader& reader, size_t slice) {
  const size_t index = reader.get<uint32_t>();
  ObservationNormalizer& observed = es_.rollouts_.at(index).observed_;
  observed.clear();
  reader.get(&es_.fitness_[index * slice], std::min(slice, es_.fitness_.size() - index * slice));
  const auto outcome = reader.get<Outcome>();
  if (outcome == Outcome::kFailed) {
    const std::string message(reader.get_text());
    es_.slice_errors_[index] = std::make_exception_ptr(std::runtime_error(message));
  } else if (outcome == Outcome::kObserved) {
    const auto count = reader.get<uint64_t>();
    observed.adopt_size(reader.get<uint32_t>());
    observed.count_ = count;
    reader.get(observed.mean_.data(), observed.mean_.size());
    reader.get(observed.squares_.data(), observed.squares_.size());
  }
}

}  // namespace dynet::detail
