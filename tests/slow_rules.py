"""Each rule as its paper states it, in plain NumPy, for moderate losses.

A reference is a generator: it yields scores, and is sent each round's regrets and losses.
"""

import numpy as np


def hedge(rule, prior):
    totals, t, n = np.zeros(len(prior)), 1, len(prior)
    while True:
        rate = rule.learning_rate
        if rate is None:
            rate = (
                np.sqrt(8 * np.log(n) / rule.horizon)
                if rule.horizon
                else 2 * np.sqrt(np.log(n) / t)
            )
        _, losses, _ = yield prior * np.exp(-rate * (totals - totals.min()))
        totals, t = totals + losses, t + 1


def linear(rule, prior):
    rate, weights = (
        rule.learning_rate or min(0.5, np.sqrt(np.log(len(prior)) / rule.horizon)),
        prior,
    )
    while True:
        _, losses, _ = yield weights
        weights = weights * (1 - rate * losses)


def adahedge(rule, prior):
    totals, gap = np.zeros(len(prior)), 0.0
    while True:
        rate = np.log(len(prior)) / gap if gap else None
        _, losses, played = yield prior * np.exp(-(rate or 0) * (totals - totals.min()))
        mix = -np.log(played @ np.exp(-rate * losses)) / rate if gap else losses[played > 0].min()
        totals, gap = totals + losses, gap + played @ losses - mix


def sharing(rate, share, prior, remembers):
    weights, past = prior, [prior]
    while True:
        _, losses, _ = yield weights
        posterior = weights * np.exp(-rate * losses)
        posterior /= posterior.sum()
        weights = (1 - share) * posterior + share * np.mean(past, axis=0)
        past += [posterior] * remembers


def optimistic(rule, prior):
    totals = guess = np.zeros(len(prior))
    while True:
        _, guess, _ = yield prior * np.exp(-rule.learning_rate * (totals + guess))
        totals = totals + guess


def mlpoly(rule, prior):
    total, squares, largest, keep = np.zeros(len(prior)), 0.0, 1e-300, rule.discount
    while True:
        r, _, _ = yield prior * np.maximum(total, 0) / (squares + largest)
        total, squares, largest = (
            keep * total + r,
            keep * squares + r**2,
            max(keep * largest, *r**2),
        )


def boa(rule, prior):
    squares, corrected, scores = np.zeros(len(prior)), 0.0, prior
    while True:
        r, _, _ = yield scores
        squares += 2.2 * r**2
        corrected += r - r**2 / np.sqrt(squares)
        scores = prior * np.exp(corrected / np.sqrt(squares)) / np.sqrt(squares)


def mlprod(rule, prior):
    weights, squares, rates = prior, 0.0, 0.5
    while True:
        r, _, _ = yield rates * weights
        squares += r**2
        new_rates = np.minimum(0.5, np.sqrt(np.log(len(prior)) / (1 + squares)))
        weights, rates = (weights * (1 + rates * r)) ** (new_rates / rates), new_rates


def squint(rule, prior):
    total = squares = np.zeros(len(prior))
    rates = 0.5 ** np.arange(1, rule.n_rates + 1)[:, None]
    while True:
        r, _, _ = yield prior * (rates * np.exp(rates * total - rates**2 * squares)).sum(axis=0)
        total, squares = total + r, squares + r**2


REFERENCES = {
    "hedge": hedge,
    "linear": linear,
    "adahedge": adahedge,
    "fixed-share": lambda rule, prior: sharing(rule.learning_rate, rule.share, prior, False),
    "mix-past-posteriors": lambda rule, prior: sharing(rule.learning_rate, rule.share, prior, True),
    "bayes": lambda rule, prior: sharing(rule.tempering, rule.switching, prior, False),
    "optimistic-hedge": optimistic,
    "mlpoly": mlpoly,
    "boa": boa,
    "adapt-ml-prod": mlprod,
    "squint": squint,
}


def slow_replay(rule, losses, prior, awake):
    """The weights that were played, and the regret to each expert."""
    steps, history, regrets = REFERENCES[rule.name](rule, prior), [], 0.0
    scores = next(steps)
    for row, present in zip(losses, awake, strict=True):
        played = (scores if (scores * present).any() else prior) * present
        played /= played.sum()
        paid = -np.log(played @ np.exp(-row)) if rule.name == "bayes" else played @ row
        charged = np.where(present, row, paid)
        scores, regrets = steps.send((paid - charged, charged, played)), regrets + paid - charged
        history.append(played)
    return np.array(history), regrets
