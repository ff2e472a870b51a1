import ctypes
import pickle
import subprocess
from pathlib import Path

import dynet_lite as dy
import gymnasium as gym
import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/python/evolve.py"
GOAL = [0.5, -0.3, 0.1]


class Bowl:
    def __init__(self, strategy="openai_es", **options):
        self.model = dy.Model()
        self.w = self.model.add_parameters(3, init=0)
        self.trainer = dy.AdamTrainer(self.model, 0.02)
        moves_weights = strategy in ("snes", "sep_cma_es", "cma_es")
        subject = self.model if moves_weights else self.trainer
        self.es = dy.ESTrainer(subject, population=32, sigma=0.1, strategy=strategy, **options)

    def loss(self):
        dy.renew_cg()
        return dy.squared_distance(self.w, dy.inputVector(GOAL))


@pytest.mark.parametrize(
    "strategy",
    [
        "openai_es",
        "pgpe",
        "guided_es",
        "snes",
        "sep_cma_es",
        "cma_es",
        {"name": "ars", "best_pairs": 8},
    ],
)
def test_every_strategy_finds_the_minimum(strategy):
    bowl = Bowl(strategy)
    for _ in range(200):
        bowl.es.minimize(bowl.loss)
    assert bowl.w.as_array() == pytest.approx(GOAL, abs=0.05)


def test_ask_and_tell_take_the_step_that_minimize_takes():
    whole, by_hand = Bowl(seed=np.int64(3)), Bowl(seed=3)
    whole.es.minimize(whole.loss)
    for candidate in pickle.loads(pickle.dumps(by_hand.es.ask())):
        value = by_hand.es.evaluate(candidate, by_hand.loss)
        assert value == pytest.approx(((by_hand.es.weights_of(candidate) - GOAL) ** 2).sum())
        assert by_hand.es.tell(candidate, value)
    assert by_hand.es.finish().missing == 0
    np.testing.assert_equal(by_hand.w.as_array(), whole.w.as_array())


def test_the_estimate_is_the_gradient():
    model = dy.Model()
    w = model.add_parameters(3, init=0)
    es = dy.ESTrainer(model, population=20000, shaping="raw_fitness")
    es.accumulate_gradient(lambda: dy.dot_product(w, dy.inputVector(GOAL)))
    assert w.grad_as_array() == pytest.approx(GOAL, abs=0.03)


def test_a_function_is_minimised_within_its_bounds():
    def cost(x):
        assert (x <= [0.25, np.inf, 1]).all()
        return ((x - GOAL) ** 2).sum()

    result = dy.minimize_function(cost, [0, 0, 0], bounds=([-1] * 3, [0.25, np.inf, 1]))
    assert result.x == pytest.approx([0.25, -0.3, 0.1], abs=1e-3)


def test_a_checkpoint_resumes_exactly():
    first, second, progress = Bowl(), Bowl(), {"old": 1}
    first.es.minimize(first.loss)
    dy.save_checkpoint("run", model=first.model, adam=first.trainer, es=first.es, at={"epoch": 1})
    dy.load_checkpoint("run", model=second.model, adam=second.trainer, es=second.es, at=progress)
    for bowl in first, second:
        bowl.es.minimize(bowl.loss)
    np.testing.assert_equal(first.w.as_array(), second.w.as_array())
    assert progress == {"epoch": 1}


def test_each_member_gets_its_own_matrix():
    bowl = Bowl()
    given = np.arange(32 * 6).reshape(32, 2, 3)

    def simulation(rollout):
        seen = rollout.input((2, 3))
        doubled = 2 * seen
        for scale in 1, 2, 3:
            seen.set(scale * given)
            np.testing.assert_equal(rollout.forward(doubled), 2 * scale * given)
        rollout.finish(np.arange(32) > 3)
        assert rollout.running.sum() == 4
        return 1e12 + np.arange(32)

    stats = bowl.es.simulate(simulation)
    assert stats.best - stats.worst == 31


class Aim(gym.Env):
    """An episode of three steps, in which the best action is half of the observation."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-0.5, 0.5, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.seen = 0, self.np_random.uniform(-1, 1, 1).astype("f4")
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space
        self.steps += 1
        return self.seen, -float((action - self.seen / 2)[0] ** 2), self.steps == 3, False, {}


def test_continuous_actions():
    model = dy.Model()
    w = model.add_parameters((1, 1), init=-1)
    es = dy.ESTrainer(dy.AdamTrainer(model, 0.03), population=32, sigma=0.2)
    envs = gym.vector.SyncVectorEnv([Aim] * 32)
    for _ in range(150):
        dy.gym.evolve(es, envs, lambda x: w * x)
    assert w.as_array()[0, 0] == pytest.approx(0.5, abs=0.1)
    with pytest.raises(ValueError, match="make 32"):
        dy.gym.evolve(es, gym.vector.SyncVectorEnv([Aim]), lambda x: w * x)


def test_only_each_members_first_episode_counts():
    class Counter(Aim):
        action_space = gym.spaces.Discrete(2, start=5)

        def __init__(self, length):
            self.length = length

        def step(self, action):
            self.steps += 1
            return self.seen, float(action), False, self.steps == self.length, {}

    envs = gym.vector.SyncVectorEnv([lambda n=n: Counter(n) for n in range(1, 33)])
    es = Bowl().es
    stats = dy.gym.evolve(es, envs, lambda _: dy.inputVector([0, 1]))
    assert (stats.worst, stats.mean, stats.best) == (6, 6 * 16.5, 6 * 32)
    assert dy.gym.evolve(es, envs, lambda _: dy.inputVector([0, 1]), max_steps=2).best == 12


@pytest.mark.parametrize("task", ["CartPole-v1", "Acrobot-v1"])
def test_the_example_solves_a_task_and_its_c_file_does_too(python, task):
    assert "solved" in python(EXAMPLE, task, "--dynet-seed=1")
    Path("play.c").write_text(
        '#include "policy.h"\nvoid act(float* x, float* y) { policy(x, y); }\n'
    )
    subprocess.run("cc -O2 -shared -fPIC play.c -o play.so -lm".split(), check=True)
    act, env = ctypes.CDLL(Path("play.so").resolve()).act, gym.make(task)
    scores, total = np.zeros(env.action_space.n, "f4"), 0
    for episode in range(20):
        seen, done = env.reset(seed=episode)[0], False
        while not done:
            act(seen.ctypes, scores.ctypes)
            seen, reward, *ends, _ = env.step(scores.argmax())
            total, done = total + reward, any(ends)
    assert total / 20 >= env.spec.reward_threshold
