#pragma once

#include <memory>

#include "dynet_lite/engine/tape.h"
#include "dynet_lite/graph/node.h"

namespace dynet::detail {

/// Gives a user's node to a graph, which keeps it for as long as the node is in it.
Expression add_user_node(ComputationGraph& graph, std::unique_ptr<dynet::Node> node);

/// The user's node that an op runs, or null if it is built in.
dynet::Node* user_node_of(const Op& op);

}  // namespace dynet::detail
