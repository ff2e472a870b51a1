#pragma once

#include <memory>

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/train/trainer.h"

namespace dynet::detail {

class MemoryArchive;

/// Lets forked workers use one trainer, an update at a time. Its moments lie in shared memory, as
/// the weights do, and its counters travel through a shared block. Make it before the workers.
class ForkedTrainer {
 public:
  explicit ForkedTrainer(Trainer* trainer);
  ~ForkedTrainer();

  /// In the parent, before the workers run.
  void send_to_workers();
  /// In the parent, after the workers have run.
  void receive_from_workers();
  /// In a worker, while it holds the workers' lock.
  void update();

 private:
  void write_counters();
  void read_counters();

  Trainer& trainer_;
  std::unique_ptr<MemoryArchive> archive_;
  Buffer block_;
  /// The learning rate that this process last wrote to the block.
  real last_rate_ = 0;
};

}  // namespace dynet::detail
