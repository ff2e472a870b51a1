"""gym_workloads.py on EvoTorch: peer_evotorch.py SECONDS THREADS [POPULATION]"""

import sys
import time

import gymnasium as gym
import torch
from evotorch.algorithms import PGPE
from evotorch.neuroevolution import VecGymNE

budget, population = float(sys.argv[1]), int(sys.argv[3]) if sys.argv[3:] else 128
torch.set_num_threads(int(sys.argv[2]))


def make_envs(num_envs: int) -> gym.vector.VectorEnv:
    """The environments in NumPy that we get too, which are faster than EvoTorch's default."""
    return gym.make_vec("CartPole-v1", num_envs=num_envs)


net = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
problem = VecGymNE(make_envs, net, observation_normalization=True)
search = PGPE(
    problem,
    popsize=population,
    center_init=torch.nn.utils.parameters_to_vector(net.parameters()).detach(),
    center_learning_rate=0.05,
    stdev_init=0.1,
    stdev_learning_rate=0,
    optimizer="adam",
)


def generation() -> float:
    search.step()
    return float(search.status["mean_eval"])


first, rewards, start = generation(), [], time.perf_counter()
while (seconds := time.perf_counter() - start) < budget:
    rewards.append(generation())
print(f"cartpole {sum(rewards) * population / seconds:.6g} steps {first:.4g} {rewards[-1]:.4g}")
