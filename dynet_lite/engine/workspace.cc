#include "dynet_lite/engine/workspace.h"

#include <memory>

#include "dynet_lite/devices/scratch.h"

namespace dynet::detail {
namespace {

/// What the tape, the planner and the passes together keep for a node or an argument, roughly.
constexpr size_t kBytesPerItem = 96;

unsigned new_graph_id() {
  static std::atomic<unsigned> last{0};
  const unsigned id = ++last;
  return id != 0 ? id : ++last;
}

}  // namespace

void Workspace::start_graph() {
  if (graph_id() != 0) end_graph();
  graph_id_.store(new_graph_id(), std::memory_order_relaxed);
  interpreter_.reset();
}

void Workspace::end_graph() {
  graph_id_.store(0, std::memory_order_relaxed);
  tape.revert({});
  const size_t needed =
      tape.take_peak() * kBytesPerItem + tape.table.bytes() + interpreter_.take_peak();
  if (memory_policy_.should_release(needed) || interpreter_.ran_out_of_memory()) release_memory();
}

void Workspace::release_memory() noexcept {
  tape.release_memory();
  // A new interpreter holds no memory.
  std::destroy_at(&interpreter_);
  std::construct_at(&interpreter_, tape, settings);
  trim_thread_scratch();
  memory_policy_.note_released();
}

void Workspace::release_all() {
  release_memory();
  memory_policy_ = {};
}

}  // namespace dynet::detail
