"""Evolution on Gymnasium's vector environments."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from _dynet._core import Expression
from _dynet._core.lite import ESStats, ESTrainer, Rollout
from _dynet._core.nn import Normalizer


def evolve(
    es: ESTrainer,
    envs: Any,
    policy: Callable[[Expression], Expression],
    *,
    normalizer: Normalizer | None = None,
    max_steps: int | None = None,
) -> ESStats:
    """Runs one generation, in which each member plays an episode in its own one of the `envs`.

    The policy maps an observation to a score for each action of a Discrete space, or to the
    action of a Box, which is clipped to its bounds. With a normalizer it sees standardised
    observations, so use policy(normalizer(x)) afterwards.
    """
    space, seen_shape = envs.single_action_space, envs.single_observation_space.shape
    is_discrete = hasattr(space, "start") and space.shape == ()
    if not is_discrete and not hasattr(space, "low"):
        raise TypeError(f"evolve: cannot act in {space}; use Discrete or Box, or es.simulate")
    if not seen_shape:
        raise TypeError("evolve: the observations are no arrays; wrap them in FlattenObservation")
    if normalizer is not None:
        es.use_normalizer(normalizer)

    def play(rollout: Rollout) -> np.ndarray:
        if envs.num_envs != rollout.size:
            raise ValueError(
                f"evolve: there are {envs.num_envs} environments; "
                f"make {rollout.size}, one for each member"
            )
        seen = (rollout.input if normalizer is None else rollout.normalized_input)(seen_shape)
        output = policy(seen)
        wanted = int(space.n if is_discrete else np.prod(space.shape))
        if np.prod(output.dim()[0]) * output.dim()[1] != wanted:
            raise ValueError(f"evolve: the policy gives {output}; {space} needs {wanted} numbers")

        def act() -> np.ndarray:
            values = rollout.forward(output)
            if is_discrete:
                return values.reshape(rollout.size, -1).argmax(1) + space.start
            actions = values.reshape(rollout.size, *space.shape)
            return actions.clip(space.low, space.high).astype(space.dtype)

        totals, running = np.zeros(rollout.size), rollout.running
        observations, _ = envs.reset(seed=rollout.seed % 2**31)
        for _ in itertools.islice(itertools.count(), max_steps):
            seen.set(observations)
            observations, rewards, terminated, truncated, _ = envs.step(act())
            # The environments start again by themselves, and those episodes do not count.
            np.add(totals, rewards, out=totals, where=running)
            done = (terminated | truncated) & running
            if done.any():
                rollout.finish(done)
                running = rollout.running
                if not running.any():
                    break
        return totals

    return es.simulate(play)
