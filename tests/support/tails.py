# SPDX-License-Identifier: Apache-2.0
"""Samples from laws whose quantiles are known, and how `bystander wcet` fares on them."""

import math
from statistics import NormalDist

import numpy as np

from .tool import table

RUNS = 10_000
PROBABILITY = 1e-9

# Each turns the probability of a longer run into a time.
LAWS = {
    "Gumbel": lambda p: 10_000 - 100 * np.log(-np.log1p(-p)),
    "normal": lambda p: 10_000 - 100 * np.vectorize(NormalDist().inv_cdf)(p),
    "uniform": lambda p: 11_000 - 1000 * p,
    "bounded, shape -0.25": lambda p: 11_000 - 1000 * p**0.25,
    "log-normal, sigma 0.5": lambda p: 1000 * np.exp(-0.5 * np.vectorize(NormalDist().inv_cdf)(p)),
    "Pareto, shape 0.05": lambda p: 8000 + 2000 * p**-0.05,
    "Pareto, shape 0.1": lambda p: 9000 + 1000 * p**-0.1,
    "Pareto, shape 0.2": lambda p: 9500 + 500 * p**-0.2,
    "Pareto, shape 0.5": lambda p: 9800 + 200 * p**-0.5,
}


def draw(law, seed, runs=RUNS):
    return np.rint(LAWS[law](np.random.default_rng(seed).uniform(1e-16, 1, runs))).astype(int)


def save(path, values):
    path.write_text("\n".join(map(str, np.asarray(values).tolist())) + "\n")
    return path


def figures(*arguments, **options):
    """The rows of `bystander wcet`, by method."""
    return {row["method"]: row for row in table("wcet", *arguments, **options)}


def campaign(folder, law, count):
    """For each sample that gets a limit: its excess over the truth, as a share of the distance
    from the sample's median to the truth."""
    truth = math.floor(LAWS[law](np.float64(PROBABILITY)))
    excesses = []
    for seed in range(count):
        values = draw(law, seed)
        limit = figures("--samples", save(folder / "s.txt", values))["probabilistic"]["cycles"]
        if limit:
            excesses.append((int(limit) - truth) / (truth - np.median(values)))
    return np.array(excesses)
