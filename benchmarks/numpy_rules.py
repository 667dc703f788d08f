"""Each rule as a user would write it in NumPy: the weights only, with no checks and no bound."""

import numpy as np

import multiweights as mw


def hedge(rule, losses):
    out, totals, guess = np.empty(losses.shape), np.zeros(losses.shape[1]), 0.0
    is_optimistic = isinstance(rule, mw.OptimisticHedge)
    rate = getattr(rule, "learning_rate", 1.0)
    for t, row in enumerate(losses):
        ahead = totals + guess if is_optimistic else totals
        weights = np.exp(-rate * (ahead - ahead.min()))
        out[t] = weights / weights.sum()
        totals += row
        guess = row
    return out


def linear(rule, losses):
    out, weights = np.empty(losses.shape), np.ones(losses.shape[1])
    for t, row in enumerate(losses):
        out[t] = weights = weights / weights.sum()
        weights = weights * (1 - rule.learning_rate * row)
    return out


def adahedge(rule, losses):
    out, totals, gap = np.empty(losses.shape), np.zeros(losses.shape[1]), 0.0
    for t, row in enumerate(losses):
        rate = np.log(len(row)) / gap if gap else 0.0
        weights = np.exp(-rate * (totals - totals.min()))
        out[t] = weights = weights / weights.sum()
        mix = -np.log(weights @ np.exp(-rate * row)) / rate if gap else row.min()
        gap += weights @ row - mix
        totals += row
    return out


def sharing(rule, losses):
    out, weights = np.empty(losses.shape), np.full(losses.shape[1], 1 / losses.shape[1])
    past, remembers = weights.copy(), isinstance(rule, mw.MixPastPosteriors)
    for t, row in enumerate(losses):
        out[t] = weights
        posterior = weights * np.exp(-rule.learning_rate * row)
        posterior /= posterior.sum()
        weights = (1 - rule.share) * posterior + rule.share * (
            past / (t + 1) if remembers else 1 / len(row)
        )
        if remembers:
            past += posterior
    return out


def mlpoly(rule, losses):
    out, (total, squares), largest = np.empty(losses.shape), np.zeros((2, losses.shape[1])), 0.0
    for t, row in enumerate(losses):
        weights = np.maximum(total, 0) / (squares + largest) if t else np.ones(len(row))
        out[t] = weights = weights / weights.sum()
        regrets = weights @ row - row
        total += regrets
        squares += regrets**2
        largest = max(largest, (regrets**2).max())
    return out


def boa(rule, losses):
    out, (corrected, squares) = np.empty(losses.shape), np.zeros((2, losses.shape[1]))
    rates = np.ones(losses.shape[1])
    for t, row in enumerate(losses):
        exponents = rates * corrected
        weights = rates * np.exp(exponents - exponents.max())
        out[t] = weights = weights / weights.sum()
        regrets = weights @ row - row
        squares += 2.2 * regrets**2
        rates = 1 / np.sqrt(squares)
        corrected += regrets - rates * regrets**2
    return out


def mlprod(rule, losses):
    out, squares, rates = np.empty(losses.shape), np.zeros(losses.shape[1]), 0.5
    logs = np.full(losses.shape[1], -np.log(losses.shape[1]))
    for t, row in enumerate(losses):
        weights = rates * np.exp(logs - logs.max())
        out[t] = weights = weights / weights.sum()
        regrets = weights @ row - row
        squares += regrets**2
        new_rates = np.minimum(0.5, np.sqrt(np.log(len(row)) / (1 + squares)))
        logs, rates = (logs + np.log1p(rates * regrets)) * new_rates / rates, new_rates
    return out


def squint(rule, losses):
    out, (total, squares) = np.empty(losses.shape), np.zeros((2, losses.shape[1]))
    rates = 0.5 ** np.arange(1, rule.n_rates + 1)[:, None]
    for t, row in enumerate(losses):
        exponents = rates * total - rates**2 * squares
        weights = rates[:, 0] @ np.exp(exponents - exponents.max())
        out[t] = weights = weights / weights.sum()
        regrets = weights @ row - row
        total += regrets
        squares += regrets**2
    return out


LOOPS = {
    mw.Hedge(0.1): hedge,
    mw.LinearWeights(0.1): linear,
    mw.AdaHedge(): adahedge,
    mw.FixedShare(0.5): sharing,
    mw.OptimisticHedge(0.1): hedge,
    mw.MLPoly(): mlpoly,
    mw.BOA(): boa,
    mw.Bayes(): hedge,
    mw.MixPastPosteriors(0.5): sharing,
    mw.AdaptMLProd(): mlprod,
    mw.Squint(): squint,
}
