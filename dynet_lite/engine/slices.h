#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/engine/evaluator.h"

namespace dynet::detail {

/// Runs the members of a population through a plan a slice at a time, so that their values stay in
/// cache, on all threads. A GPU takes as few slices as its memory allows. Neither changes a bit.
class Slices {
 public:
  /// Computes `scalar` for each member. `common` has the values that do not vary.
  void run(const Evaluator& common, const Plan& plan, NodeId scalar, double* fitness);

  template <class Visit>
  void for_each_arena(const Visit& visit) {
    for (const auto& values : by_thread_) values->for_each_arena(visit);
  }

 private:
  void run_in(size_t slice, size_t threads, const Evaluator& common, const Plan& plan,
              NodeId scalar, double* fitness);

  std::vector<std::unique_ptr<Evaluator>> by_thread_;
};

/// Writes a node's sum over its minibatch, for each of the evaluator's members.
void sum_minibatches(Evaluator& values, NodeId node, double* sums);

}  // namespace dynet::detail
