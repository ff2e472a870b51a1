#include "dynet_lite/engine/workspace_pool.h"

#include "dynet_lite/engine/workspace.h"

namespace dynet::detail {
namespace {

struct PooledWorkspace : Workspace {
  bool try_acquire() { return !in_use.exchange(true, std::memory_order_acquire); }
  void release() { in_use.store(false, std::memory_order_release); }

  std::atomic<bool> in_use{true};
  PooledWorkspace* next = nullptr;
};

/// The pool is a list that only grows. It needs no lock, which a fork could leave taken.
std::atomic<PooledWorkspace*> workspaces{nullptr};

}  // namespace

Workspace& acquire_workspace() {
  thread_local PooledWorkspace* last_used = nullptr;
  if (last_used != nullptr && last_used->try_acquire()) return *last_used;
  for (last_used = workspaces; last_used != nullptr; last_used = last_used->next) {
    if (last_used->try_acquire()) return *last_used;
  }
  last_used = new PooledWorkspace;
  while (!workspaces.compare_exchange_weak(last_used->next, last_used)) continue;
  return *last_used;
}

void release_workspace(Workspace& workspace) {
  workspace.end_graph();
  static_cast<PooledWorkspace&>(workspace).release();
}

size_t active_workspace_count() {
  size_t count = 0;
  for (const PooledWorkspace* one = workspaces; one != nullptr; one = one->next)
    count += one->graph_id() != 0 ? 1 : 0;
  return count;
}

void release_idle_workspaces() {
  for (PooledWorkspace* one = workspaces; one != nullptr; one = one->next) {
    if (!one->try_acquire()) continue;
    one->release_all();
    one->release();
  }
}

}  // namespace dynet::detail
