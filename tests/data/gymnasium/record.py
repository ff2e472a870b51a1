"""Records the trajectories in this folder from Gymnasium.

A file holds episodes. Each is a line with its length and first state, then a line a step: the
policy's outputs (one-hot for a discrete action), the observation, the reward, and 1 at the end.
"""

from pathlib import Path

import gymnasium
import numpy as np

# For each task, a rule that plays well enough to reach its ends and limits.
TASKS = {
    "cartpole": ("CartPole-v1", lambda o: int(o[2] + 0.2 * o[3] > -0.1)),
    "acrobot": ("Acrobot-v1", lambda o: 2 * int(o[5] > 0)),
    "mountain_car": ("MountainCarContinuous-v0", lambda o: np.float32([1.25 if o[1] > 0 else -1])),
}


def episode(env, choose, seed, limit):
    observation, _ = env.reset(seed=seed)
    start = " ".join(repr(float(value)) for value in env.unwrapped.state)
    lines, over = [], False
    while not over and len(lines) < limit:
        action = choose(observation)
        observation, reward, over, _, _ = env.step(action)
        outputs = action if np.ndim(action) else np.eye(env.action_space.n)[action]
        lines.append(" ".join(f"{x:.7g}" for x in [*outputs, *observation, reward, over]))
    return [f"{len(lines)} {start}", *lines]


for name, (task, rule) in TASKS.items():
    env = gymnasium.make(task)
    env.action_space.seed(0)
    lines = episode(env, rule, 1, 200)
    lines += episode(env, lambda _, space=env.action_space: space.sample(), 2, 40)
    (Path(__file__).parent / f"{name}.txt").write_text("\n".join(lines) + "\n")
