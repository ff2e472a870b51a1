#pragma once

#include <memory>

#include "dynet_lite/train/communicator.h"
#include "dynet_lite/train/trainer.h"

namespace dynet::detail {

/// Checks that all ranks have the same trainer and weights, and makes each update begin with an
/// all-reduce of the gradients. From then on each rank draws its own random numbers.
void make_data_parallel(Trainer& trainer, const std::shared_ptr<Communicator>& communicator,
                        Reduction reduction);

/// Whether the ranks will sum their gradients of `parameter`: in an update of `trainer`, or of any
/// trainer if that is null.
bool will_sum_gradient(const Trainer* trainer, const ParameterStorageBase& parameter);

}  // namespace dynet::detail
