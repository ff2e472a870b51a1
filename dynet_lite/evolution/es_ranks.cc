// How an ESTrainer shares a generation among the ranks of its communicator.

#include <algorithm>
#include <bit>
#include <utility>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search/search.h"

namespace dynet {

void ESTrainer::distribute(std::shared_ptr<detail::Communicator> communicator, bool splits_sums) {
  gathers_ = 0;
  communicator->barrier("mpi::distribute", [&](detail::Fingerprint& fingerprint) {
    detail::require<std::logic_error>(!open_,
                                      "mpi::distribute: a generation is open; finish it first");
    fingerprint.add(splits_sums ? "Exchange::kSums" : "Exchange::kFitness");
    describe(fingerprint);
    fingerprint.add_weights(model_, /*all=*/true);
  });
  communicator_ = std::move(communicator);
  splits_sums_ = splits_sums;
}

detail::Members ESTrainer::share_of(unsigned rank) const {
  const size_t population = fitness_.size();
  const detail::IndexRange pairs = communicator_->share((population + 1) / 2, rank);
  const size_t first = std::min<size_t>(population, 2 * pairs.begin);
  return {first, std::min<size_t>(population, 2 * pairs.end) - first};
}

detail::Members ESTrainer::own_members() const {
  const detail::Members own = share_of(communicator_->rank());
  return own.count > 0 ? own : share_of(0);
}

void ESTrainer::gather(detail::Communicator::Transfer transfer) {
  const auto describe_generation = [&](detail::Fingerprint& fingerprint) {
    describe(fingerprint);
    fingerprint.add(goal_ == Goal::kMinimize ? "Goal::kMinimize" : "Goal::kMaximize");
    if (communicator_->compares_weights_at(gathers_))
      fingerprint.add_weights(model_, /*all=*/false);
    fingerprint.add("a sigma of ", stats_.sigma, " in this generation");
  };
  bool any_has_constants = false;
  const auto transfer_with_flag = [&](unsigned rank, StateArchive& archive) {
    bool has_constants = !archive.reads() && search_->usage().has_constants();
    archive(has_constants);
    any_has_constants = any_has_constants || has_constants;
    transfer(rank, archive);
  };
  communicator_->all_gather("a generation", transfer_with_flag, describe_generation);
  ++gathers_;
  if (any_has_constants) search_->usage().all_gather(*communicator_);
  gathered_ = true;
}

void ESTrainer::gather_shares() {
  gather([&](unsigned rank, StateArchive& archive) {
    const detail::Members members = share_of(rank);
    std::string error = members.count > 0 ? stats_.error : "";
    archive.raw(fitness_.data() + members.first, members.count);
    archive.raw(told_.data() + members.first, members.count);
    archive(error);
    // All ranks report the first error in the order of the ranks.
    if (archive.reads() && (rank == 0 || stats_.error.empty())) stats_.error = error;
  });
}

void ESTrainer::describe(detail::Fingerprint& fingerprint) const {
  // The model comes first, as the seed was drawn after its weights and so may differ with them.
  fingerprint.add_layout(model_);
  fingerprint.add("the strategy ", traits_.name, traits_.mirrored ? ", mirrored" : "");
  fingerprint.add("population ", options_.population);
  fingerprint.add("sigma ", options_.sigma);
  fingerprint.add("noise of rank ", options_.rank);
  fingerprint.add("slice ", options_.slice);
  fingerprint.add("windows ", options_.windows);
  fingerprint.add("min_sigma ", options_.min_sigma);
  fingerprint.add("independent_noise ", options_.independent_noise);
  const ColumnFractions& columns = options_.columns;
  fingerprint.add("columns ", columns.by_run, ", ", columns.by_step, ", ", columns.by_example);
  uint64_t bounds = 0;
  for (const std::vector<float>* ends : {&options_.bounds.lower, &options_.bounds.upper}) {
    for (const float end : *ends) bounds = detail::keyed_word(bounds, std::bit_cast<uint32_t>(end));
  }
  fingerprint.add("bounds whose hash is ", bounds);
  fingerprint.add("seed ", options_.seed);
  // The sampler may be the user's own, so it is judged by its numbers.
  float number = 0;
  options_.sampler->resampling(options_.sampler->key_of(0, 1), &number, 1);
  fingerprint.add("a sampler that starts with ", number);
  fingerprint.add("generation ", generation_);
  if (const auto trainer = trainer_.lock())
    trainer->describe(fingerprint, /*with_rule=*/gathers_ == 0);
}

}  // namespace dynet
