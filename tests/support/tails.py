# SPDX-License-Identifier: Apache-2.0
"""Samples from laws whose quantiles are known, and how `bystander wcet` fares on them."""

import math
from statistics import NormalDist

import numpy as np

from .tool import table

RUNS = 10_000
PROBABILITY = 1e-9


# A law turns the probability of a longer run into a time.
def gumbel(location, scale):
    return lambda p: location - scale * np.log(-np.log1p(-p))


def normal(p):
    return 10_000 - 100 * np.vectorize(NormalDist().inv_cdf)(p)


def log_normal(sigma):
    return lambda p: 1000 * np.exp(sigma * (normal(p) - 10_000) / 100)


def weibull(shape):
    return lambda p: 1000 + 1000 * (-np.log(p)) ** (1 / shape)


def pareto(shape):
    return lambda p: 10_000 + 100 * (p**-shape - 1) / shape


def mixture(usual, share, slow):
    grid = 1 / (1 + np.exp(np.linspace(-25, 45, 7000)))
    times = np.sort(np.concatenate([usual(grid), slow(grid)]))
    longer = sum(
        weight * np.interp(times, law(grid), grid)
        for weight, law in ((1 - share, usual), (share, slow))
    )
    return lambda p: np.interp(-np.log(p), -np.log(longer), times)


GUMBEL = gumbel(10_000, 100)
LAWS = {
    "Gumbel": GUMBEL,
    "exponential": weibull(1),
    "normal": normal,
    "uniform": lambda p: 11_000 - 1000 * p,
    "bounded, shape -0.25": lambda p: 11_000 - 1000 * p**0.25,
    **{f"log-normal, sigma {sigma}": log_normal(sigma) for sigma in (0.25, 0.5, 1)},
    **{f"Weibull, shape {shape}": weibull(shape) for shape in (0.9, 0.8, 0.6)},
    **{f"Pareto, shape {shape}": pareto(shape) for shape in (0.02, 0.05, 0.1, 0.2, 0.5)},
    "Pareto, shape 0.1, in steps": lambda p: np.ceil(pareto(0.1)(p) / 100) * 100,
    "Gumbel, 1% twice as wide": mixture(GUMBEL, 0.01, gumbel(10_000, 200)),
    "Gumbel, 0.1% thrice as wide": mixture(GUMBEL, 0.001, gumbel(10_000, 300)),
    "Gumbel, 0.1% far slower": mixture(GUMBEL, 0.001, gumbel(12_000, 100)),
    "normal, 1% Gumbel": mixture(normal, 0.01, GUMBEL),
    "normal, 0.1% Gumbel twice as wide": mixture(normal, 0.001, gumbel(10_000, 200)),
    "Gumbel, 0.01% far slower": mixture(GUMBEL, 0.0001, gumbel(20_000, 100)),
}


def draw(law, seed, runs=RUNS):
    return np.rint(LAWS[law](np.random.default_rng(seed).uniform(1e-16, 1, runs))).astype(int)


def save(path, values):
    path.write_text("\n".join(map(str, np.asarray(values).tolist())) + "\n")
    return path


def figures(*arguments, **options):
    """The rows of `bystander wcet`, by method."""
    return {row["method"]: row for row in table("wcet", *arguments, **options)}


def campaign(folder, law, count, runs=RUNS):
    """For each sample that gets a limit: its excess over the truth, as a share of the distance
    from the sample's median to the truth."""
    truth = math.floor(LAWS[law](np.float64(PROBABILITY)))
    excesses = []
    for seed in range(count):
        values = draw(law, seed, runs)
        limit = figures("--samples", save(folder / "s.txt", values))["probabilistic"]["cycles"]
        if limit:
            excesses.append((int(limit) - truth) / (truth - np.median(values)))
    return np.array(excesses)
