import numpy as np
import pytest

import multiweights as mw


def test_a_slow_reference_and_the_batch_agree_with_the_stream():
    losses = np.random.default_rng(0).uniform(-1, 3, (300, 4))
    stream, batch = (mw.Exp3IX(4, 300, loss_range=(-1, 3), seed=1) for _ in range(2))
    rate, totals, arms = np.sqrt(2 * np.log(4) / 1200), np.zeros(4), []
    for row in losses:
        weights = np.exp(-rate * totals) / np.exp(-rate * totals).sum()
        np.testing.assert_allclose(stream.weights, weights)
        arms.append(arm := stream.choose())
        assert stream.choose() == arm
        stream.update(arm, row[arm])
        totals[arm] += (row[arm] + 1) / 4 / (weights[arm] + rate / 2)
    assert batch.simulate(losses).tolist() == arms
    assert np.array_equal(batch.weights, stream.weights)


def test_ten_million_rounds_with_a_change_of_leader():
    bandit, block, n_blocks = mw.Exp3IX(3, 10_000_000, seed=0), 100_000, 100
    rng, paid, totals = np.random.default_rng(0), 0.0, np.zeros(3)
    for number in range(n_blocks):
        losses = rng.random((block, 3)) < ([0.2, 0.5, 0.6] if number < 30 else [0.6, 0.5, 0.2])
        paid += losses[range(block), bandit.simulate(losses)].sum()
        totals += losses.sum(axis=0)
    assert paid - totals.min() <= bandit.regret_bound() < 0.005 * block * n_blocks
    assert bandit.weights[2] > 0.99
    assert bandit.weights.sum() == pytest.approx(1)
    bandit.update(bandit.choose(), 0.5)
    assert bandit.regret_bound() is None


def test_bad_updates_change_nothing():
    bandit = mw.Exp3IX(3, 100, seed=0)
    with pytest.raises(mw.InputError, match="choose"):
        bandit.update(0, 0.5)
    arm = bandit.choose()
    for arguments in ((arm + 1, 0.5), (arm, 1.5), (arm, np.nan), (arm, "0")):
        with pytest.raises(mw.InputError):
            bandit.update(*arguments)
    assert (bandit.rounds, bandit.choose(), bandit.weights.tolist()) == (0, arm, [1 / 3] * 3)
