#pragma once

// What evolution needs of a graph. Users reach it through ESTrainer.

#include "dynet_lite/graph/graph.h"
#include "dynet_lite/params/perturbation.h"

namespace dynet::detail {

/// Gives an empty graph a population: whatever depends on a perturbed parameter then has one value
/// for each of these members. With one member, values are read as usual. The perturbation must
/// outlive the graph and not change.
void set_population(ComputationGraph& graph, const Perturbation& perturbation, Members members);

/// Computes a scalar for every member, summed over its minibatch. Common work is done once, and the
/// members run in slices that fit the cache, on all threads; on a GPU, in as few as its memory
/// allows. Neither changes a bit of the result.
void evaluate_population(const Expression& scalar, FitnessArray fitness);

/// An input that is read at each forward, with a value of `dim` for each `members_per_value`
/// consecutive members.
Expression member_input(ComputationGraph& graph, const Dim& dim, const float* values,
                        unsigned members_per_value);

/// Rows of a table that is not perturbed, one for each `members_per_value` consecutive members,
/// which are read at each forward. `name` is the function that the user called.
Expression member_lookup(const char* name, ComputationGraph& graph, const LookupParameter& table,
                         const unsigned* rows, unsigned members_per_value);

/// Computes an expression anew for every member. It is fastest when called again and again for one.
void step_members(const Expression& x);

/// Every member's value, one after the other in host memory, computing what has none yet. Good
/// until the graph computes anything else.
const float* member_values(const Expression& x);

}  // namespace dynet::detail
