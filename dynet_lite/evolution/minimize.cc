// The driver that scores a whole population in one graph.

#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/ops/population.h"
#include "dynet_lite/train/rank_random.h"

namespace dynet {
namespace {

using detail::keyed_word;
using detail::RandomState;

uint64_t hash_of(RandomState state) {
  const NoiseState& noise = state.noise;
  return keyed_word(keyed_word(keyed_word(noise.seed, noise.thread), noise.draws), state.engine());
}

/// Runs `work` with the random numbers that rank 0 has for it. A collective must follow.
void with_common_random(detail::Communicator& communicator, FunctionRef<void()> work) {
  if (communicator.size() == 1) return work();
  const detail::CommonRandomScope common;
  // A rank may have drawn by itself since the last generation, say to test the model.
  RandomState state = RandomState::current();
  const uint64_t own = hash_of(state);
  bool differ = false;
  const auto compare = [&](unsigned /*rank*/, StateArchive& archive) {
    uint64_t hash = own;
    archive(hash);
    differ = differ || hash != own;
  };
  communicator.all_gather("a generation", compare, detail::describe_nothing);
  if (differ) {
    communicator.broadcast("a generation", [&](StateArchive& archive) { archive.raw(&state, 1); });
    state.make_current();
  }
  communicator.propagate_errors(work);
}

}  // namespace

ESStats ESTrainer::minimize(FunctionRef<Expression(ComputationGraph&)> objective) {
  return optimize(objective, Goal::kMinimize, Step::kUpdate);
}

ESStats ESTrainer::maximize(FunctionRef<Expression(ComputationGraph&)> objective) {
  return optimize(objective, Goal::kMaximize, Step::kUpdate);
}

ESStats ESTrainer::accumulate_gradient(FunctionRef<Expression(ComputationGraph&)> loss) {
  return optimize(loss, Goal::kMinimize, Step::kAccumulate);
}

ESStats ESTrainer::optimize(FunctionRef<Expression(ComputationGraph&)> objective, Goal goal,
                            Step step) {
  const auto score = [&] {
    const detail::Members members = own_members();
    ComputationGraph graph;
    detail::set_population(graph, *search_, members);
    const Expression scalar = objective(graph);
    // The objective may write weights, as nothing that differs by member has been read yet.
    version_ = search_->space().version();
    // The host sums a minibatch, as it does so in double.
    if (scalar.pg == &graph && !scalar.is_stale() && scalar.dim().size() == 1)
      gpu_ranking_ = search_->ranking_on(*scalar.device());
    float* on_gpu = gpu_ranking_ != nullptr ? gpu_ranking_->fitness() : nullptr;
    detail::evaluate_population(scalar, {&fitness_[members.first], on_gpu});
  };
  return drive(goal, step, [&] { with_common_random(*communicator_, score); });
}

}  // namespace dynet
