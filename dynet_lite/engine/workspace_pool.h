#pragma once

// Graphs borrow their workspaces. None is ever destroyed, which lets an expression ask whether its
// graph is still there.

#include <cstddef>

namespace dynet::detail {

class Workspace;

/// An idle workspace, if possible the one that this thread used last.
Workspace& acquire_workspace();
/// Ends the graph of a workspace from `acquire_workspace`, and makes it idle.
void release_workspace(Workspace& workspace);
/// How many workspaces have a graph.
size_t active_workspace_count();
/// Frees the memory of the idle workspaces.
void release_idle_workspaces();

}  // namespace dynet::detail
