#include "dynet_lite/train/clip_up.h"

#include <cmath>
#include <numeric>

#include "dynet_lite/devices/tensor_tools.h"
#include "dynet_lite/devices/util/error.h"

namespace dynet {
namespace {

using detail::Trainable;

double root_of_sum(const std::vector<double>& squares) {
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

}  // namespace

ClipUpTrainer::ClipUpTrainer(ParameterCollection& collection, real speed_limit, real mom)
    : Trainer(collection, speed_limit / 2), max_speed(speed_limit), momentum(mom) {
  check_ranges();
}

void ClipUpTrainer::check_ranges() const {
  detail::require(max_speed > 0, "ClipUpTrainer: max_speed is ", max_speed,
                  "; use a number above 0");
  detail::require(std::isfinite(learning_rate) && learning_rate >= 0,
                  "ClipUpTrainer: learning_rate is ", learning_rate,
                  "; use a finite number, 0 or more");
  detail::require(momentum >= 0 && momentum <= 1, "ClipUpTrainer: momentum is ", momentum,
                  "; use 0 to 1");
}

double ClipUpTrainer::gradient_norm(const Trainables& trainables) {
  const auto gradient_of = [](const Trainable& each) { return each.storage->touched_part(); };
  const double norm = root_of_sum(squared_norms(trainables, gradient_of));
  if (norm >= 0x1p-50 && norm <= 0x1p50) return norm;
  for (const Trainable& each : trainables)
    each.storage->scale_gradient(norm < 1 ? 0x1p80F : 0x1p-80F);
  return root_of_sum(squared_norms(trainables, gradient_of));
}

void ClipUpTrainer::update_all(real /*gscale*/, const Trainables& trainables) {
  const double norm = gradient_norm(trainables);
  const float rate = norm > 0 ? learning_rate / norm : 0;
  for (const Trainable& each : trainables)
    detail::mix(each.state->moments[0], momentum, each.storage->whole_gradient(), -rate);

  const double speed = root_of_sum(squared_norms(trainables, [](const Trainable& each) {
    const Tensor& velocity = each.state->moments[0];
    return detail::UpdateTarget{.gradient = velocity.v, .row_size = velocity.d.size()};
  }));
  for (const Trainable& each : trainables) {
    ParameterStorageBase& storage = *each.storage;
    Tensor& velocity = each.state->moments[0];
    if (speed > max_speed) TensorTools::scale(velocity, max_speed / speed, 0);
    storage.apply_pending_decay();
    Tensor weights = storage.whole_values();
    TensorTools::accumulate(weights, velocity);
    storage.clear();
    storage.decay(storage.decay_factor());
  }
}

}  // namespace dynet
