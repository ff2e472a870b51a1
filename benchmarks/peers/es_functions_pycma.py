"""The CMA-ES rows of es_functions, from pycma with its defaults.

Usage: es_functions_pycma.py [SEEDS]
"""

import math
import statistics
import sys
from collections.abc import Callable

import cma
import numpy as np

TARGET = 1e-8


def boxed(x: np.ndarray) -> float:
    goal = np.resize([0.5, 2, -2], len(x))
    terms = (x - goal) ** 2 - (goal - goal.clip(-1, 1)) ** 2
    return float(np.logspace(0, 2, len(x)) @ terms)


def evaluations(function: Callable[..., float], seed: int) -> float:
    start = np.random.default_rng(seed).uniform(-1, 1, 20)
    options: dict[str, object] = {"seed": seed, "ftarget": TARGET, "maxfevals": 100000, "verbose": -9}
    if function is boxed:
        options["bounds"] = [-1, 1]
    result = cma.CMAEvolutionStrategy(start, 0.5, options).optimize(function).result
    return result.evaluations if result.fbest <= TARGET else math.inf


seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
for name, function in [
    ("sphere", cma.ff.sphere),
    ("ellipsoid", cma.ff.elli),
    ("rosenbrock", cma.ff.rosen),
    ("box", boxed),
]:
    counts = [evaluations(function, seed) for seed in range(1, seeds + 1)]
    reached = sum(math.isfinite(count) for count in counts)
    print(f"pycma {name} {reached}/{seeds} {statistics.median_high(counts):g}")
