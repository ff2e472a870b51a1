#pragma once

#include <memory>

#include "dynet_lite/engine/tape.h"
#include "dynet_lite/graph/node.h"

namespace dynet::detail {

/// Gives a user's node to a graph, which keeps it for as long as the node is in it.
Expression add_user_node(ComputationGraph& graph, std::unique_ptr<dynet::Node> node);

/// Adds the node that `tape` has prepared, as a twin of an op that runs a user's node on another.
NodeId append_user_node(Tape& tape, const Op& op, Span<const Shape*> arguments,
                        const char* function);

/// The user's node that an op runs, or null if it is built in.
dynet::Node* user_node_of(const Op& op);

}  // namespace dynet::detail
