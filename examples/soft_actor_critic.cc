// Soft actor-critic (Haarnoja et al., 2018) learns to swing a pendulum up. Its graphs never change
// shape, so each is compiled once as a Function: one to act, and two that are whole training steps.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include <dynet/expr.h>
#include <dynet/globals.h>
#include <dynet/training.h>
#include <dynet_lite/function.h>

#include "control/environments.h"
#include "support/command_line.h"
#include "support/layer.h"

namespace {

using namespace dynet;
using examples::Layer;

constexpr unsigned kObservations = 3, kHidden = 64, kBatch = 100, kEpisode = 200;
constexpr float kDiscount = 0.99F, kTargetEntropy = -1, kTargetRate = 0.005F;

using Observation = std::array<float, kObservations>;

/// The equations of Gymnasium's Pendulum-v1. The angle is 0 when it stands upright.
class Pendulum {
 public:
  explicit Pendulum(control::Random& random)
      : angle_(control::uniform(random, -control::kPi, control::kPi)),
        spin_(control::uniform(random, -1, 1)) {}

  Observation observe() const {
    return {static_cast<float>(std::cos(angle_)), static_cast<float>(std::sin(angle_)),
            static_cast<float>(spin_)};
  }

  /// Takes an action from -1 to 1, and gives the reward.
  float step(float action) {
    constexpr double kTick = 0.05;
    const double torque = 2 * action;
    const double cost = angle_ * angle_ + 0.1 * spin_ * spin_ + 0.001 * torque * torque;
    spin_ = std::clamp(spin_ + kTick * (15 * std::sin(angle_) + 3 * torque), -8.0, 8.0);
    angle_ = std::remainder(angle_ + kTick * spin_, 2 * control::kPi);
    return static_cast<float>(-cost);
  }

 private:
  double angle_, spin_;
};

/// One step of experience. A minibatch of these is a matrix with one in each column.
struct Transition {
  Observation seen;
  float action, reward;
  Observation next;
};

/// The fields of a minibatch of transitions, as nodes.
struct Experience {
  static constexpr unsigned kFloats = sizeof(Transition) / sizeof(float);

  explicit Experience(ComputationGraph& cg)
      : all(input(cg, Dim({kFloats}, kBatch), std::vector<float>(size_t{kFloats} * kBatch))) {}

  Expression all;
  Expression seen = pick_range(all, 0, kObservations);
  Expression action = pick(all, kObservations), reward = pick(all, kObservations + 1);
  Expression next = pick_range(all, kObservations + 2, kFloats);
};

enum class Weights { kTrained, kConstant };

struct Net {
  Net(ParameterCollection& model, unsigned inputs, unsigned outputs)
      : layers{Layer(model, inputs, kHidden), Layer(model, kHidden, kHidden),
               Layer(model, kHidden, outputs)} {}

  Expression operator()(Expression x, Weights weights) const {
    const auto read = [&](const Parameter& p) {
      return weights == Weights::kTrained ? parameter(*x.pg, p) : const_parameter(*x.pg, p);
    };
    for (size_t i = 0; i < layers.size(); ++i)
      x = affine_transform({read(layers[i].b), read(layers[i].w), i == 0 ? x : rectify(x)});
    return x;
  }

  std::array<Layer, 3> layers;
};

/// Two estimates of an action's value. Believing the lower one keeps errors from piling up.
struct Critics {
  Expression lower(const Expression& seen, const Expression& action) const {
    const Expression x = concatenate({seen, action});
    return min(first(x, Weights::kConstant), second(x, Weights::kConstant));
  }

  ParameterCollection model;
  Net first{model, kObservations + 1, 1}, second{model, kObservations + 1, 1};
};

/// A normal distribution of actions, squashed by tanh.
struct Actor {
  struct Sample {
    Expression action, log_density;
  };

  Sample operator()(const Expression& seen, Weights weights) const {
    constexpr float kLogRootTwoPi = 0.9189385F;
    const Expression both = net(seen, weights);
    const Expression log_stddev = 3.5F * tanh(pick(both, 1)) - 1.5F;
    const Expression unit = random_normal(*seen.pg, log_stddev.dim());
    const Expression action = tanh(pick(both, 0) + cmult(exp(log_stddev), unit));
    const Expression log_slope = log(1.000001F - square(action));
    return {action, -0.5F * square(unit) - log_stddev - kLogRootTwoPi - log_slope};
  }

  ParameterCollection model;
  Net net{model, kObservations, 2};
  /// The log of the reward for entropy, which is tuned to hold that at its target.
  Parameter log_temperature = model.add_parameters({1}, ParameterInitConst(-1));
};

Function compile_policy(const Actor& actor) {
  ComputationGraph cg;
  const Expression seen = input(cg, {kObservations}, std::vector<float>(kObservations));
  return {{seen}, {actor(seen, Weights::kConstant).action}};
}

Function compile_critic_step(const Actor& actor, const Critics& critics, const Critics& targets,
                             Trainer& trainer) {
  ComputationGraph cg;
  const Experience batch(cg);
  const auto [action, log_density] = actor(batch.next, Weights::kConstant);
  const Expression temperature = exp(const_parameter(cg, actor.log_temperature));
  const Expression next_value = targets.lower(batch.next, action) - cmult(temperature, log_density);
  const Expression target = batch.reward + kDiscount * next_value;
  const Expression x = concatenate({batch.seen, batch.action});
  const Expression errors = square(critics.first(x, Weights::kTrained) - target) +
                            square(critics.second(x, Weights::kTrained) - target);
  return {{batch.all}, {mean_batches(errors)}, trainer};
}

Function compile_actor_step(const Actor& actor, const Critics& critics, Trainer& trainer) {
  ComputationGraph cg;
  const Experience batch(cg);
  const auto [action, log_density] = actor(batch.seen, Weights::kTrained);
  const Expression temperature = exp(parameter(cg, actor.log_temperature));
  const Expression actor_loss =
      cmult(nobackprop(temperature), log_density) - critics.lower(batch.seen, action);
  const Expression spare_entropy = nobackprop(-log_density - kTargetEntropy);
  return {{batch.all}, {mean_batches(actor_loss + cmult(temperature, spare_entropy))}, trainer};
}

/// Plays an episode, calls learn(transition) after each step, and gives the return.
template <class Learn>
float play(Function& policy, control::Random& random, const Learn& learn) {
  Pendulum pendulum(random);
  float total = 0;
  for (unsigned t = 0; t < kEpisode; ++t) {
    Transition step{pendulum.observe(), 0, 0, {}};
    policy.run({step.seen}, {&step.action});
    step.reward = pendulum.step(step.action);
    step.next = pendulum.observe();
    total += step.reward;
    learn(step);
  }
  return total;
}

void train(unsigned episodes) {
  Actor actor;
  Critics critics;
  Critics targets;
  targets.model.copy_from(critics.model);
  AdamTrainer actor_trainer(actor.model);
  AdamTrainer critic_trainer(critics.model);
  Function policy = compile_policy(actor);
  Function critic_step = compile_critic_step(actor, critics, targets, critic_trainer);
  Function actor_step = compile_actor_step(actor, critics, actor_trainer);

  control::Random random((*rndeng)());
  std::vector<Transition> memory;
  std::array<Transition, kBatch> batch{};
  const auto learn = [&](const Transition& newest) {
    memory.push_back(newest);
    for (Transition& drawn : batch) drawn = memory[random() % memory.size()];
    const auto* floats = reinterpret_cast<const float*>(batch.data());
    float loss = 0;
    critic_step.run({floats}, {&loss});
    actor_step.run({floats}, {&loss});
    targets.model.blend_from(critics.model, kTargetRate);
  };
  for (unsigned episode = 1; episode <= episodes; ++episode) {
    const float total = play(policy, random, learn);
    if (episode % 5 == 0) std::printf("episode %3u  return %7.1f\n", episode, total);
  }

  constexpr unsigned kTests = 50;
  float total = 0;
  for (unsigned i = 0; i < kTests; ++i) total += play(policy, random, [](const Transition&) {});
  std::printf("The policy has a mean return of %.1f over %u fresh episodes.\n", total / kTests,
              kTests);
}

}  // namespace

int main(int argc, char** argv) {
  unsigned episodes = 50;
  return examples::run(argc, argv, "Learns to swing a pendulum up, by soft actor-critic.",
                       {{"--episodes", &episodes, "how many episodes of 200 steps to train for"}},
                       [&] { train(episodes); });
}
