"""Evolves a policy for a Gymnasium task, and exports it as C: evolve.py [Acrobot-v1]"""

import sys

import dynet_lite as dy
import gymnasium as gym

task = sys.argv[1] if sys.argv[1:] and sys.argv[1][0] != "-" else "CartPole-v1"
env, envs = gym.make(task), gym.make_vec(task, num_envs=64)
inputs, actions = gym.spaces.flatdim(env.observation_space), gym.spaces.flatdim(env.action_space)

model = dy.ParameterCollection()
normalizer = dy.nn.Normalizer(model, "normalizer", inputs)
hidden = dy.nn.Linear(model, "hidden", inputs, 16)
output = dy.nn.Linear(model, "output", 16, actions)
es = dy.ESTrainer(dy.AdamTrainer(model, 0.05), population=64, sigma=0.1)


def policy(observation: dy.Expression) -> dy.Expression:
    return output(dy.tanh(hidden(observation)))


for generation in range(200):
    stats = dy.gym.evolve(es, envs, policy, normalizer=normalizer)
    print(f"generation {generation}: a mean reward of {stats.mean:.1f}")
    if stats.mean >= (gym.spec(task).reward_threshold or float("inf")):
        print(f"{task} is solved")
        break
seen = dy.vecInput(inputs)
dy.export_c(dy.Function(seen, policy(normalizer(seen))), "policy.h", "policy")
