/* Balances a pole with the policy that ship_policy exported, in plain C and with no library. */
#include <math.h>
#include <stdio.h>

#include "policy.h"

enum { POSITION, SPEED, ANGLE, SPIN, MOST_STEPS = 500 };

/* Moves the cart of Gymnasium's CartPole for 0.02 s. Returns whether the pole still stands. */
static int push(float* state, float force) {
  const float sine = sinf(state[ANGLE]);
  const float cosine = cosf(state[ANGLE]);
  const float thrust = (force + 0.05f * state[SPIN] * state[SPIN] * sine) / 1.1f;
  const float spin_rate = (9.8f * sine - cosine * thrust) / (2.f / 3 - cosine * cosine / 22);
  state[POSITION] += 0.02f * state[SPEED];
  state[SPEED] += 0.02f * (thrust - spin_rate * cosine / 22);
  state[ANGLE] += 0.02f * state[SPIN];
  state[SPIN] += 0.02f * spin_rate;
  return fabsf(state[POSITION]) <= 2.4f && fabsf(state[ANGLE]) <= 0.2094f;
}

int main(void) {
  for (int tilt = -2; tilt <= 2; ++tilt) {
    float state[policy_INPUT0_SIZE] = {0, 0, 0.02f * (float)tilt, 0};
    float scores[policy_OUTPUT0_SIZE];
    int steps = 0;
    do {
      policy(state, scores);
    } while (push(state, scores[1] > scores[0] ? 10.f : -10.f) && ++steps < MOST_STEPS);
    printf("From a tilt of %+.2f the pole stood for %d steps.\n", 0.02 * tilt, steps);
  }
  return 0;
}
