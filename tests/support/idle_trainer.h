#pragma once

#include "dynet_lite/train/trainer.h"

namespace dynet::test {

/// Leaves the weights and their gradients as they are, for a test to read.
struct IdleTrainer : Trainer {
  explicit IdleTrainer(ParameterCollection& collection) : Trainer(collection, 0) {}
  void update() override {}
  void restart() override {}
};

}  // namespace dynet::test
