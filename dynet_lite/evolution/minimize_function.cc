#include "dynet_lite/evolution/minimize_function.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "dynet_lite/devices/threads.h"
#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/evolution/es_trainer.h"
#include "dynet_lite/evolution/search/search.h"
#include "dynet_lite/train/trainers.h"

namespace dynet {
namespace {

using CostFunction = FunctionRef<double(const std::vector<float>&)>;

constexpr size_t kMaxFlatGenerations = 50;

std::vector<double> evaluate_all(CostFunction function, const ESTrainer& es,
                                 const std::vector<Candidate>& candidates, bool parallel) {
  std::vector<double> values(candidates.size(), std::numeric_limits<double>::quiet_NaN());
  std::vector<std::exception_ptr> errors(candidates.size());
  const auto evaluate = [&](size_t i) {
    try {
      values[i] = function(es.weights_of(candidates[i]));
    } catch (...) {
      errors[i] = std::current_exception();
    }
  };
  if (parallel) {
    detail::parallel_for(candidates.size(), evaluate);
  } else {
    for (size_t i = 0; i < candidates.size(); ++i) evaluate(i);
  }
  if (std::count(errors.begin(), errors.end(), nullptr) == 0) std::rethrow_exception(errors[0]);
  return values;
}

/// One search from the start, which adds to `result`. Returns whether another could do better.
bool run_once(CostFunction function, const std::vector<float>& start, const ESOptions& options,
              const FunctionSearchSettings& settings, bool may_restart,
              FunctionSearchResult& result) {
  ParameterCollection model(0.F);
  // The function reads every member on the host.
  model.add_parameters({static_cast<unsigned>(start.size())}, ParameterInitFromVector(start), "",
                       &detail::host_device());
  const std::unique_ptr<Trainer> trainer =
      settings.trainer ? settings.trainer(model) : std::make_unique<AdamTrainer>(model, 0.01F);
  detail::require(
      trainer != nullptr,
      "minimize_function: settings.trainer gave null; return a Trainer of the collection");
  ESTrainer es(*trainer, options);

  // Rounding keeps a search moving for ever at the bottom of a local minimum.
  const size_t patience = 100 + 10 * start.size();
  double best = std::numeric_limits<double>::infinity();
  size_t stale_generations = 0;
  for (size_t flat_generations = 0; flat_generations < kMaxFlatGenerations;) {
    const std::vector<Candidate> candidates = es.ask();
    if (candidates.empty()) {
      result.stopped = es.finish().stopped;
      return true;
    }
    if (candidates.size() > settings.max_evaluations - result.evaluations) {
      result.stopped = "max_evaluations is spent";
      return false;
    }
    const std::vector<double> values = evaluate_all(function, es, candidates, settings.parallel);
    for (size_t i = 0; i < values.size(); ++i) {
      es.tell(candidates[i], values[i]);
      if (!std::isfinite(values[i]) || values[i] >= result.value) continue;
      result.value = values[i];
      result.x = es.weights_of(candidates[i]);
    }
    const ESStats stats = es.finish();
    result.evaluations += values.size();
    result.failed += stats.failed;
    const bool some_failed = stats.failed > 0 && stats.failed < values.size();
    flat_generations = stats.best < stats.worst || some_failed ? 0 : flat_generations + 1;
    if (result.value <= settings.target) {
      result.stopped = "the target is reached";
      return false;
    }
    stale_generations = stats.best < best ? 0 : stale_generations + 1;
    best = std::min(best, stats.best);
    if (may_restart && stale_generations == patience) return true;
  }
  result.stopped =
      detail::join("no member was better than another for ", kMaxFlatGenerations, " generations");
  return true;
}

}  // namespace

FunctionSearchResult minimize_function(CostFunction function, const std::vector<float>& start,
                                       const ESOptions& options,
                                       const FunctionSearchSettings& settings) {
  const auto finite = [](float x) { return std::isfinite(x); };
  detail::require(!start.empty() && std::all_of(start.begin(), start.end(), finite),
                  "minimize_function: the start must be one or more finite numbers");
  detail::require(!std::isnan(settings.target),
                  "minimize_function: the target is NaN; give a number, or leave it unset");
  FunctionSearchResult result{.x = start};
  ESOptions attempt = options;
  for (unsigned left = settings.restarts;; --left) {
    const bool could_improve = run_once(function, start, attempt, settings, left > 0, result);
    if (!could_improve || left == 0) return result;
    // Seed 0 is a fresh one each time.
    if (attempt.seed != 0) attempt.seed = detail::keyed_word(attempt.seed, detail::kRestartSeed);
  }
}

}  // namespace dynet
