#include "dynet_lite/params/weight_decay.h"

#include "dynet_lite/devices/util/error.h"

namespace dynet {

float default_weight_decay_lambda = 0;

void L2WeightDecay::set_lambda(float lambda) {
  detail::require<std::domain_error>(lambda >= 0 && lambda <= 1, "weight decay: lambda ", lambda,
                                     " is out of range; use 0 to 1");
  lambda_ = lambda;
  parent_.reset();
}

}  // namespace dynet
