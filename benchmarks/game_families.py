"""Seeded families of games. Each takes a generator and about how many strategies to have."""

from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse


def uniform(rng, n):
    return rng.random((n, n))


def gaussian(rng, n):
    return rng.standard_normal((n, n))


def near_low_rank(rng, n):
    """Rank 10, plus noise of 3% of its size."""
    signal = rng.standard_normal((n, 10)) @ rng.standard_normal((10, n))
    return signal + 0.1 * rng.standard_normal((n, n))


def ratings(rng, n):
    """Winning margins from Elo-like skills, plus antisymmetric noise."""
    skill, noise = rng.standard_normal(n), rng.standard_normal((n, n))
    return np.tanh((skill[:, None] - skill) / 2) + 0.2 * (noise - noise.T)


def blotto(rng, n):
    """Colonel Blotto on four fields of unequal worth, against one coin fewer."""

    def splits(coins):
        bars = np.array(list(combinations(range(coins + 3), 3)))
        return np.diff(bars, prepend=-1, append=coins + 3) - 1

    coins = next(c for c in range(1, n) if comb(c + 2, 3) >= n)
    ours, theirs, worth = splits(coins), splits(coins - 1), 1 + rng.random(4)
    return sum(worth[k] * np.sign(ours[:, k, None] - theirs[:, k]) for k in range(4))


def search(rng, n):
    """A seeker and a hider each pick a site in a square. Detection fades with distance."""
    seekers, hiders = rng.random((2, n, 2))
    distance = np.linalg.norm(seekers[:, None] - hiders, axis=2)
    return np.exp(-distance / 0.1) * rng.uniform(0.5, 1, n)


def patrol(rng, n):
    """A search on a ring of sites, where a patrol sees only five: sparse and banded."""
    sites = np.repeat(np.arange(n), 5)
    seen = (sites + np.tile(np.arange(5), n)) % n
    return sparse.csr_array((rng.uniform(0.5, 1, 5 * n), (sites, seen)))


def random_sparse(rng, n):
    """Twenty Gaussian payoffs in a row, on average."""
    return sparse.random_array(
        (n, n), density=20 / n, format="csr", rng=rng, data_sampler=rng.standard_normal
    )


def wide(rng, n):
    return rng.random((n // 40, n))


def tall(rng, n):
    return rng.standard_normal((n, n // 10))
