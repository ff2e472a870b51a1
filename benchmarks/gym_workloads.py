"""Evolution on Gymnasium's CartPole: gym_workloads.py SECONDS [POPULATION]

Prints the steps a second of episodes that count, and the mean reward of the first and of the last
generation. peers/peer_evotorch.py does the same work.
"""

import sys
import time

import dynet_lite as dy
import gymnasium as gym

budget, population = float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 128
envs = gym.make_vec("CartPole-v1", num_envs=population)
model = dy.ParameterCollection()
normalizer = dy.nn.Normalizer(model, "normalizer", 4)
hidden, output = dy.nn.Linear(model, "hidden", 4, 16), dy.nn.Linear(model, "output", 16, 2)
es = dy.ESTrainer(dy.AdamTrainer(model, 0.05), population=population, sigma=0.1)


def generation() -> float:
    return dy.gym.evolve(es, envs, lambda x: output(dy.tanh(hidden(x))), normalizer=normalizer).mean


first, rewards, start = generation(), [], time.perf_counter()
while (seconds := time.perf_counter() - start) < budget:
    rewards.append(generation())
# Each step of an episode earns 1.
print(f"cartpole {sum(rewards) * population / seconds:.6g} steps {first:.4g} {rewards[-1]:.4g}")
