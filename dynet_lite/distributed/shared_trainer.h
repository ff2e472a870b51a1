#pragma once

#include <memory>
#include <vector>

#include "dynet_lite/distributed/job.h"
#include "dynet_lite/distributed/message.h"
#include "dynet_lite/train/trainer.h"

namespace dynet::detail {

/// What a Trainer does with the other ranks.
class SharedTrainer {
 public:
  static void attach(Trainer& trainer, mpi::Gradients gradients);
  /// Lists a trainer's settings. Those of its rule take an allocation, so they are optional.
  static void describe(Trainer& trainer, bool with_rule, Facts& facts);
  /// Whether the ranks will add up their gradients of this parameter: in an update of `trainer`,
  /// or of any trainer if that is null.
  static bool will_sum(const Trainer* trainer, const ParameterStorageBase& parameter);

  SharedTrainer(const ParameterCollection& model, mpi::Gradients gradients);
  SharedTrainer(const SharedTrainer&) = delete;
  SharedTrainer& operator=(const SharedTrainer&) = delete;
  ~SharedTrainer();

  /// Gives each participant of the trainer's update the gradient of all ranks.
  void join_gradients(Trainer& trainer);

 private:
  /// Tells the others where a gradient may be nonzero, and learns the same of them.
  void write_extent(const Trainer::Participant& participant);
  void read_extents(const Trainer::Participant& participant);

  std::shared_ptr<Job> job_;
  ParameterCollection model_;
  mpi::Gradients gradients_;
  uint64_t steps_ = 0;

  // Kept between updates for their memory.
  MessageWriter message_;
  std::vector<MessageReader> readers_;
  std::vector<Stretch> stretches_;
};

}  // namespace dynet::detail
