#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "dynet_lite/devices/util/function_ref.h"
#include "dynet_lite/evolution/options/options.h"
#include "dynet_lite/train/trainer.h"

namespace dynet {

/// How minimize_function runs, and when it stops.
struct FunctionSearchSettings {
  /// Stop at a value this low.
  double target = -std::numeric_limits<double>::infinity();
  /// Start no generation that would take the calls of the function past this many.
  size_t max_evaluations = 100000;
  /// Whether several threads may call the function at once.
  bool parallel = false;
  /// Makes the Trainer, for a strategy that yields a gradient. Null for Adam at a rate of 0.01.
  std::function<std::unique_ptr<Trainer>(ParameterCollection&)> trainer{};
  /// How often to begin again from the start, with other noise, when a search settles above the
  /// target, as it does in a local minimum.
  unsigned restarts = 0;
};

/// What minimize_function found.
struct FunctionSearchResult {
  /// The best point evaluated, and its value. The start and infinity if none gave a finite value.
  std::vector<float> x;
  double value = std::numeric_limits<double>::infinity();
  /// Calls of the function, over all restarts.
  size_t evaluations = 0;
  /// Evaluations that threw or gave no finite value.
  size_t failed = 0;
  /// Why the search ended.
  std::string stopped{};
};

/// Minimises a function of a vector, with no graph. If every evaluation of a generation throws, the
/// exception is passed on.
FunctionSearchResult minimize_function(FunctionRef<double(const std::vector<float>&)> function,
                                       const std::vector<float>& start, const ESOptions& options,
                                       const FunctionSearchSettings& settings = {});

}  // namespace dynet
