#pragma once

#include <vector>

#include <dynet_lite/es.h>

#include "environments.h"

namespace control {

/// Plays one episode for each member of a rollout, all from the same start.
template <class Environment>
void play(dynet::Rollout& rollout, const dynet::MemberInput& observations,
          const dynet::Expression& action) {
  Random random(rollout.seed());
  Environment start;
  start.reset(random);
  std::vector<Environment> environments(rollout.size(), start);

  for (unsigned step = 0; step < Environment::kMaxSteps && rollout.any_running(); ++step) {
    for (size_t i = 0; i < rollout.size(); ++i) {
      if (rollout.running(i)) environments[i].observe(observations[i]);
    }
    const dynet::MemberValues actions = rollout.forward(action);
    for (size_t i = 0; i < rollout.size(); ++i) {
      if (!rollout.running(i)) continue;
      const Outcome outcome = environments[i].step(actions[i]);
      rollout.reward(i) += outcome.reward;
      if (outcome.over) rollout.finish(i);
    }
  }
}

}  // namespace control
