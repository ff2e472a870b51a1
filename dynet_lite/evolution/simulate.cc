// The driver that scores a population by episodes of a simulation, a slice at a time.

#include <algorithm>
#include <exception>
#include <limits>
#include <optional>
#include <stdexcept>

#include "dynet_lite/devices/noise/streams.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/devices/util/float_mode.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/ops/population.h"

namespace dynet {
namespace detail {

/// A Rollout, and how it went.
class RolloutSlice : public Rollout {
 public:
  using Rollout::Context;

  /// Runs the episodes on a graph of `members`. If they throw, all of the members fail.
  void run(FunctionRef<void(Rollout&)> simulation, const Context& context, ComputationGraph& graph,
           const CarriedEpisodes* earlier) {
    begin(context, graph, members.first, members.count, fitness);
    try {
      episodes_.members = 0;
      episodes_.bytes.clear();
      if (earlier != nullptr && earlier->members == members.count) episodes_ = *earlier;
      simulation(*this);
      episodes_.members = members.count;
    } catch (...) {
      episodes_.members = 0;
      error = std::current_exception();
      std::fill_n(fitness, members.count, std::numeric_limits<double>::quiet_NaN());
    }
  }

  /// Lists the results, for the other ranks.
  void transfer_state(StateArchive& archive, bool has_windows) {
    if (has_windows) archive(episodes_);
    if (archive.reads()) observed_.clear();
    bool failed = error != nullptr;
    bool has_observed = observed_.count() > 0;
    archive.raw(fitness, members.count);
    archive(failed, has_observed);
    if (has_observed) observed_.transfer_in_place(archive);
    if (!failed) return;
    std::string message = archive.reads() ? "" : message_of(error);
    archive(message);
    if (archive.reads()) error = std::make_exception_ptr(std::runtime_error(message));
  }

  const ObservationNormalizer& observed() const { return observed_; }
  CarriedEpisodes& episodes() { return episodes_; }

  Members members;
  double* fitness = nullptr;
  /// Whether it was this rank that ran it.
  bool ran_here = false;
  std::exception_ptr error;
};

/// The slices of a population, which keep their memory from one generation to the next.
struct Simulator {
  /// Cuts a population into slices of `size` members that have not run.
  void split(std::vector<double>& fitness, size_t size) {
    slices.resize((fitness.size() + size - 1) / size);
    for (size_t i = 0; i < slices.size(); ++i) {
      slices[i].members = {i * size, std::min(size, fitness.size() - i * size)};
      slices[i].fitness = &fitness[i * size];
      slices[i].ran_here = false;
      slices[i].error = nullptr;
    }
  }

  /// Lists the slices that this rank ran. A failed episode must not end a job, but a rank that
  /// cannot simulate at all must, so this throws if all have failed several times in a row.
  void list_own_slices() {
    constexpr unsigned kFailuresOfABrokenRank = 3;
    indices.clear();
    for (uint32_t i = 0; i < slices.size(); ++i) {
      if (slices[i].ran_here) indices.push_back(i);
    }
    if (indices.empty()) return;
    const auto failed = [&](uint32_t i) { return slices[i].error != nullptr; };
    failures_in_a_row = std::ranges::all_of(indices, failed) ? failures_in_a_row + 1 : 0;
    if (failures_in_a_row >= kFailuresOfABrokenRank)
      std::rethrow_exception(slices[indices[0]].error);
  }

  std::vector<RolloutSlice> slices;
  /// Of the slices that one rank ran.
  std::vector<uint32_t> indices;
  unsigned failures_in_a_row = 0;
  ObservationNormalizer merged;
};

}  // namespace detail

ESStats ESTrainer::simulate(FunctionRef<void(Rollout&)> simulation, Step step) {
  if (simulator_ == nullptr) simulator_ = std::make_shared<detail::Simulator>();
  std::vector<detail::RolloutSlice>& slices = simulator_->slices;

  const auto slice_size = [&]() -> size_t {
    if (options_.slice > 0) return options_.slice;
    if (search_->space().on_gpu() && communicator_->size() == 1) return fitness_.size();
    // Large enough to amortise a forward pass, and small enough that many threads or ranks get
    // some. It does not follow their number, since results may depend on the slices.
    return std::clamp<size_t>(fitness_.size() / 16 * 2, 32, 64);
  };

  const auto run_slices = [&] {
    const detail::RolloutSlice::Context context{generation_seed(detail::kEpisodeSeed),
                                                traits_.mirrored, &normalizer_, communicator_.get(),
                                                search_.get()};
    // Several slices run in the thread pool's float mode, even on a rank that gets only one.
    std::optional<detail::FloatModeScope> mode;
    if (slices.size() > 1) mode.emplace();
    communicator_->run_tasks(slices.size(), [&](size_t i) {
      const detail::NoiseScope noise(generation_seed(detail::kGraphSeed));
      ComputationGraph graph;
      detail::set_population(graph, *search_, slices[i].members);
      slices[i].ran_here = true;
      slices[i].run(simulation, context, graph,
                    episodes_.size() == slices.size() ? &episodes_[i] : nullptr);
      return slices[i].error == nullptr;
    });
  };

  const auto transfer_slices = [&](unsigned rank, StateArchive& archive) {
    if (archive.reads() && rank == communicator_->rank()) return;
    std::vector<uint32_t>& indices = simulator_->indices;
    archive.list(indices, slices.size());
    for (const uint32_t i : indices) slices.at(i).transfer_state(archive, options_.windows > 1);
  };

  return drive(Goal::kMaximize, step, [&] {
    if (normalizer_layer_) normalizer_ = normalizer_layer_->statistics();
    simulator_->split(fitness_, slice_size());
    run_slices();
    communicator_->propagate_errors([&] { simulator_->list_own_slices(); });
    gather(transfer_slices);
    if (std::ranges::count(slices, nullptr, &detail::RolloutSlice::error) == 0)
      std::rethrow_exception(slices[0].error);
    require_same_weights("simulate", !weights_changed());
    // Through a copy, so that observations of another size change nothing.
    simulator_->merged = normalizer_;
    for (const detail::RolloutSlice& slice : slices) {
      if (slice.error == nullptr) {
        simulator_->merged.merge(slice.observed());
      } else if (stats_.error.empty()) {
        stats_.error = detail::message_of(slice.error);
      }
    }
    if (normalizer_layer_) normalizer_layer_->set_statistics(simulator_->merged);
    normalizer_ = simulator_->merged;
    episodes_.resize(options_.windows > 1 ? slices.size() : 0);
    for (size_t i = 0; i < episodes_.size(); ++i) std::swap(episodes_[i], slices[i].episodes());
  });
}

}  // namespace dynet
