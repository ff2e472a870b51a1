#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "dynet_lite/devices/util/span.h"
#include "dynet_lite/train/communicator.h"

namespace dynet::detail {

/// The tasks that a rank has yet to start. Its threads take the first, and other ranks the last.
class TaskQueue {
 public:
  void assign(IndexRange tasks) {
    const std::lock_guard lock(mutex_);
    tasks_ = tasks;
  }
  std::optional<uint64_t> take_first() {
    const std::lock_guard lock(mutex_);
    if (tasks_.size() == 0) return std::nullopt;
    return tasks_.begin++;
  }
  IndexRange take_last_half() {
    const std::lock_guard lock(mutex_);
    const uint64_t end = tasks_.end;
    tasks_.end -= (tasks_.size() + 1) / 2;
    return {tasks_.end, end};
  }

 private:
  std::mutex mutex_;
  IndexRange tasks_;
};

/// All that a job needs of MPI, for one thread. It is virtual so that a program which never
/// connects does not link to MPI. Sizes fit an int.
class Network {
 public:
  virtual ~Network() = default;

  /// Collects `bytes` from every rank, in their order. Answers `ask_for_tasks` while it waits.
  virtual void rendezvous(const void* own, void* all, size_t bytes) = 0;
  /// Completes `all`, in which each rank has filled in its own part.
  virtual void all_gather(void* all, Span<int> sizes, Span<int> offsets) = 0;
  /// Sends block i of `out` to rank i, and takes block i of `in` from it.
  virtual void all_to_all(const void* out, void* in, size_t block_bytes) = 0;

  /// Takes half of another rank's `tasks`, once that rank answers.
  virtual IndexRange ask_for_tasks(unsigned other) = 0;
  /// Answers those who have asked, without waiting for more.
  virtual void answer_requests() = 0;

  /// All ranks call it, after a last rendezvous.
  virtual void close() = 0;
  /// Ends every rank.
  virtual void abort() = 0;

  unsigned rank = 0, size = 1;
  /// This rank's share of its host's CPUs.
  unsigned threads = 1;
  TaskQueue tasks;
};

/// Joins the ranks of an MPI_Comm, or of the world if that is null, and has `at_end` called just
/// before MPI is finalized. Null if the library was built without MPI.
std::unique_ptr<Network> connect(const void* communicator, size_t communicator_size,
                                 void (*at_end)());

}  // namespace dynet::detail
