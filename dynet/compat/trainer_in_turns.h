#pragma once

#include "dynet_lite/devices/buffer.h"
#include "dynet_lite/train/trainer.h"

namespace dynet::detail {

/// Lets forked workers use one trainer, an update at a time. Its moments lie in shared memory, as
/// the weights do, and its counts travel through a shared block. Make it before the workers.
class TrainerInTurns {
 public:
  explicit TrainerInTurns(Trainer* trainer);

  /// In the parent, before the workers run and after.
  void hand_out();
  void take_back();
  /// In a worker, during its turn.
  void update();

 private:
  /// Calls visit(field) for each number that an update advances.
  template <class Visit>
  void for_each_count(const Visit& visit);
  /// The next `bytes` of the block.
  void* place(size_t& offset, size_t bytes) const;
  void write_counts();
  void read_counts();

  Trainer& trainer_;
  Buffer block_;
  /// The learning rate that was last written to the block or read from it.
  real last_rate_;
};

}  // namespace dynet::detail
