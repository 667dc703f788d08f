import itertools

import numpy as np
import pytest

import multiweights as mw


@pytest.mark.parametrize("n_switches", [0, 1, 2, 50])
@pytest.mark.parametrize("seed", range(4))
def test_the_sequence_is_the_best(n_switches, seed):
    losses = np.random.default_rng(seed).integers(-2, 4, (7, 3))
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    best = (
        losses[range(7), paths[(np.diff(paths) != 0).sum(axis=1) <= n_switches]].sum(axis=1).min()
    )
    result = mw.replay_switching(mw.Hedge(1), losses, n_switches)
    assert np.count_nonzero(np.diff(result.sequence)) <= n_switches
    assert losses[range(7), result.sequence].sum() == best
    assert result.regret == pytest.approx(result.run.loss - best)


def returning_leaders(seed, n=200):
    leaders = np.repeat([0, 1] * 5, 60)
    losses = np.random.default_rng(seed).uniform(0.7, 1, (len(leaders), n))
    losses[range(len(leaders)), leaders] = 0
    return losses


@pytest.mark.parametrize(
    ("rule", "constraint"),
    [
        (mw.FixedShare(2, 0.015), None),
        (mw.MixPastPosteriors(2, 0.015), None),
        (mw.Bayes(switching=0.015), None),
        (mw.Hedge(2), mw.Floor(1e-4)),
    ],
)
@pytest.mark.parametrize("n", [2, 200])
@pytest.mark.parametrize("n_switches", [0, 4, 9])
def test_the_bound_holds(rule, constraint, n, n_switches):
    result = mw.replay_switching(rule, returning_leaders(n, n), n_switches, constraint=constraint)
    assert result.regret <= result.regret_bound + 1e-9
    assert n_switches < 9 or result.regret > 0.4 * result.regret_bound


def test_memory_pays_when_leaders_return():
    rules = mw.MixPastPosteriors(2, 0.015), mw.FixedShare(2, 0.015), mw.Hedge(2)
    remembering, sharing, plain = (mw.replay_switching(r, returning_leaders(0), 9) for r in rules)
    assert remembering.regret < 0.7 * sharing.regret < 0.2 * plain.regret
    assert plain.regret_bound is None
    assert (
        mw.replay_switching(
            rules[2], returning_leaders(0), 9, constraint=mw.Capped(0.5)
        ).regret_bound
        is None
    )
