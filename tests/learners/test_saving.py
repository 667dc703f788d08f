"""Every learner resumes exactly, and the files of each format version still open."""

from pathlib import Path

import numpy as np
import pytest

import multiweights as mw

FIXTURES = Path(__file__).with_name("data")
ROWS = np.random.default_rng(0).random((40, 4))
TABLE = np.tri(41, 40, -1)


def vector(learner, t):
    learner.update(-ROWS[t])
    return learner.sample(), *learner.weights, learner.regret, learner.regret_bound


def vote(learner, t):
    prediction = learner.predict(ROWS[t] > 0.5)
    learner.update(ROWS[t] > 0.5, ROWS[t, 0] > 0.3)
    return prediction, learner.mistakes, learner.mistake_bound


def aggregate(learner, t):
    learner.update(ROWS[t], ROWS[t, 0] ** 2)
    return learner.predict(ROWS[0]), learner.regret


def pull(bandit, t):
    bandit.update(bandit.choose(), ROWS[t, bandit.choose()])
    return bandit.choose(), *bandit.weights


def label(learner, t):
    learner.update(x := 7 * t % 40, x < 17)
    return learner.predict(16), learner.mistakes


def threshold(learner, t):
    learner.update(round(ROWS[t, 0], 2), ROWS[t, 1] < ROWS[t, 0])
    return learner.probability(0.4), learner.expected_mistakes, learner.mistake_bound


LEARNERS = {
    **{
        rule.name: (lambda rule=rule: mw.Learner(rule, 4, seed=0), vector)
        for rule in (
            mw.Hedge(),
            mw.LinearWeights(0.5),
            mw.AdaHedge(),
            mw.FixedShare(1),
            mw.MixPastPosteriors(1),
            mw.OptimisticHedge(1),
            mw.MLPoly(),
            mw.BOA(),
            mw.AdaptMLProd(),
            mw.Squint(),
        )
    },
    "capped": (lambda: mw.Learner(mw.Hedge(1), 4, constraint=mw.Capped(0.3), seed=0), vector),
    "posterior": (lambda: mw.Posterior(4, tempering=0.5, seed=0), vector),
    "majority": (lambda: mw.WeightedMajority(4, randomized=True, seed=0), vote),
    "aggregating": (lambda: mw.Aggregating(4), aggregate),
    "exp3ix": (lambda: mw.Exp3IX(4, 40, seed=0), pull),
    "halving": (lambda: mw.Halving(TABLE), label),
    "standard-optimal": (lambda: mw.StandardOptimal(TABLE), label),
    "known-inputs": (lambda: mw.KnownInputs(TABLE), label),
    "thresholds": (mw.Thresholds, threshold),
}


def halfway(name):
    make, step = LEARNERS[name]
    learner = make()
    for t in range(20):
        step(learner, t)
    return learner, step


@pytest.mark.parametrize("name", LEARNERS)
def test_resuming(name, tmp_path):
    learner, step = halfway(name)
    learner.save(tmp_path / "saved")
    loaded, stored = (
        type(learner).load(p) for p in (tmp_path / "saved", FIXTURES / f"{name}_v1.npz")
    )
    for t in range(20, 40):
        expected = step(learner, t)
        assert step(loaded, t) == expected
        assert step(stored, t) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["capped", "majority", "exp3ix", "thresholds", "known-inputs"])
def test_damage_is_refused_or_harmless(name, tmp_path):
    (learner, step), path, rng = halfway(name), tmp_path / "saved", np.random.default_rng(0)
    learner.save(path)
    whole, expected, refused = path.read_bytes(), step(learner, 20), 0
    for _ in range(150):
        damaged = bytearray(whole[: rng.integers(1, len(whole))] if rng.random() < 0.2 else whole)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert step(type(learner).load(path), 20) == expected
        except mw.InputError:
            refused += 1
    assert refused > 100


def test_one_kind_does_not_load_as_another():
    with pytest.raises(mw.InputError, match="not a saved exp3ix"):
        mw.Exp3IX.load(FIXTURES / "hedge_v1.npz")
