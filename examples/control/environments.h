#pragma once

// Classic control tasks. The first three follow the equations of Gymnasium's CartPole-v1,
// Acrobot-v1 and MountainCarContinuous-v0. Each takes a policy's outputs as its action.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace control {

constexpr double kPi = 3.14159265358979323846;

using Random = std::mt19937_64;

struct Outcome {
  double reward;
  bool over;
};

inline double uniform(Random& random, double low, double high) {
  return std::uniform_real_distribution<double>(low, high)(random);
}

/// Keep a pole upright by pushing its cart left or right, whichever output is higher.
struct CartPole {
  static constexpr const char* kName = "cartpole";
  static constexpr unsigned kObservations = 4, kOutputs = 2, kMaxSteps = 500;

  void reset(Random& random) {
    for (double& value : state) value = uniform(random, -0.05, 0.05);
  }

  void observe(float* out) const { std::copy(state.begin(), state.end(), out); }

  Outcome step(const float* outputs) {
    constexpr double kGravity = 9.8, kPoleMass = 0.1, kMass = 1.1, kHalfPole = 0.5, kTick = 0.02;
    const auto [x, speed, angle, spin] = state;
    const double force = outputs[1] > outputs[0] ? 10 : -10;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    const double push = (force + kPoleMass * kHalfPole * spin * spin * sine) / kMass;
    const double spin_rate = (kGravity * sine - cosine * push) /
                             (kHalfPole * (4.0 / 3 - kPoleMass * cosine * cosine / kMass));
    const double speed_rate = push - kPoleMass * kHalfPole * spin_rate * cosine / kMass;
    state = {x + kTick * speed, speed + kTick * speed_rate, angle + kTick * spin,
             spin + kTick * spin_rate};
    return {1, std::abs(state[0]) > 2.4 || std::abs(state[2]) > 12 * kPi / 180};
  }

  std::array<double, 4> state{};
};

/// Swing the tip of two hanging links above a line, with a torque of -1, 0 or 1 at the elbow.
struct Acrobot {
  static constexpr const char* kName = "acrobot";
  static constexpr unsigned kObservations = 6, kOutputs = 3, kMaxSteps = 500;
  /// The angles of the shoulder and the elbow, then their speeds.
  using State = std::array<double, 4>;

  void reset(Random& random) {
    for (double& value : state) value = uniform(random, -0.1, 0.1);
  }

  void observe(float* out) const {
    for (const size_t joint : {0, 1}) {
      out[2 * joint] = std::cos(state[joint]);
      out[2 * joint + 1] = std::sin(state[joint]);
      out[4 + joint] = state[2 + joint];
    }
  }

  /// One step of the classic Runge-Kutta method.
  Outcome step(const float* outputs) {
    constexpr double kTick = 0.2;
    const double torque = std::max_element(outputs, outputs + kOutputs) - outputs - 1;
    const State k1 = rates(state, torque);
    const State k2 = rates(ahead(k1, kTick / 2), torque);
    const State k3 = rates(ahead(k2, kTick / 2), torque);
    const State k4 = rates(ahead(k3, kTick), torque);
    for (size_t i = 0; i < 4; ++i) state[i] += kTick / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    state = {std::remainder(state[0], 2 * kPi), std::remainder(state[1], 2 * kPi),
             std::clamp(state[2], -4 * kPi, 4 * kPi), std::clamp(state[3], -9 * kPi, 9 * kPi)};
    const bool raised = -std::cos(state[0]) - std::cos(state[0] + state[1]) > 1;
    return {raised ? 0.0 : -1.0, raised};
  }

  State ahead(const State& rate, double time) const {
    State moved = state;
    for (size_t i = 0; i < 4; ++i) moved[i] += time * rate[i];
    return moved;
  }

  /// For links of unit length, mass and moment of inertia, with their mass at the middle.
  static State rates(const State& at, double torque) {
    constexpr double kGravity = 9.8;
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = at;
    const double inertia = 3.5 + std::cos(elbow);
    const double coupling = 1.25 + std::cos(elbow) / 2;
    const double bend = std::sin(elbow) / 2;
    const double lower_load = kGravity / 2 * std::sin(shoulder + elbow);
    const double upper_load = 1.5 * kGravity * std::sin(shoulder) + lower_load -
                              bend * elbow_spin * (elbow_spin + 2 * shoulder_spin);
    const double elbow_rate = (torque + coupling / inertia * upper_load -
                               bend * shoulder_spin * shoulder_spin - lower_load) /
                              (1.25 - coupling * coupling / inertia);
    return {shoulder_spin, elbow_spin, -(coupling * elbow_rate + upper_load) / inertia, elbow_rate};
  }

  State state{};
};

/// Rock a weak car out of a valley, at a cost for the force used.
struct MountainCar {
  static constexpr const char* kName = "mountain_car";
  static constexpr unsigned kObservations = 2, kOutputs = 1, kMaxSteps = 999;

  void reset(Random& random) { state = {uniform(random, -0.6, -0.4), 0}; }

  void observe(float* out) const { std::copy(state.begin(), state.end(), out); }

  Outcome step(const float* outputs) {
    constexpr double kWall = -1.2;
    auto& [x, speed] = state;
    const double force = std::clamp(outputs[0], -1.F, 1.F);
    speed = std::clamp(speed + 0.0015 * force - 0.0025 * std::cos(3 * x), -0.07, 0.07);
    x = std::clamp(x + speed, kWall, 0.6);
    if (x == kWall) speed = std::max(speed, 0.0);
    const bool arrived = x >= 0.45 && speed >= 0;
    return {(arrived ? 100 : 0) - 0.1 * outputs[0] * outputs[0], arrived};
  }

  std::array<double, 2> state{};
};

/// Swing a hanging pole up and hold it over the middle of the track. An episode's rewards sum to at
/// most 1.
struct SwingUp {
  static constexpr const char* kName = "swing_up";
  static constexpr unsigned kObservations = 5, kOutputs = 1, kMaxSteps = 200;

  void reset(Random& random) {
    std::normal_distribution<float> jitter(0, 0.1F);
    for (float* value : {&x, &speed, &angle, &spin}) *value = jitter(random);
    turn(kPi);
  }

  void observe(float* out) const {
    const float observation[] = {x, speed, cosine, sine, spin};
    std::copy_n(observation, kObservations, out);
  }

  /// The output is from -1 to 1.
  Outcome step(const float* outputs) {
    constexpr float kTick = 0.02F;
    const float centred = std::cos(std::clamp(x / 2.4F, -1.F, 1.F) * static_cast<float>(kPi / 2));
    const float reward = (cosine + 1) / 2 * centred;
    const float push = 10 * outputs[0] - 0.1F * speed;
    const float whirl = spin * spin * sine;
    const float speed_rate =
        (4 * push - 0.6F * whirl + 14.73F * sine * cosine) / (4 - 1.5F * cosine * cosine);
    const float spin_rate =
        ((6 * push - 0.9F * whirl) * cosine + 58.92F * sine) / (2.4F - 0.9F * cosine * cosine);
    x += kTick * speed;
    turn(kTick * spin);
    speed += kTick * speed_rate;
    spin += kTick * spin_rate;
    return {reward * (1.0 / kMaxSteps), false};
  }

  void turn(float by) {
    angle += by;
    sine = std::sin(angle);
    cosine = std::cos(angle);
  }

  float x = 0, speed = 0, angle = 0, spin = 0;
  float sine = 0, cosine = 1;
};

}  // namespace control
