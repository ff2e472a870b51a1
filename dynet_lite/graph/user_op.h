#pragma once

#include "dynet_lite/graph/node.h"
#include "dynet_lite/nodes/op.h"

namespace dynet::detail {

/// The user's node that an op runs, or null if it is built in.
dynet::Node* user_node_of(const Op& op);

}  // namespace dynet::detail
