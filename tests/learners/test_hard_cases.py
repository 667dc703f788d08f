"""Inputs on which naive arithmetic goes wrong."""

import numpy as np
import pytest

import multiweights as mw

HEDGE = mw.Hedge(1.0)
COMEBACK = [[0, 1]] * 10_000 + [[1, 0]] * 20_000


def test_a_weight_that_underflowed_comes_back():
    assert mw.replay(HEDGE, COMEBACK).regret == pytest.approx(1.4641635, abs=1e-7)


def test_a_decreasing_rate_applies_to_the_totals():
    assert mw.replay(mw.Hedge(), COMEBACK).regret == pytest.approx(2.204, abs=1e-3)


def test_weights_do_not_stick_at_subnormals():
    run = mw.replay(mw.LinearWeights(1.0), [[0.1, 0.19]] * 8000)
    assert run.next_weights.tolist() == [1, 0]
    assert run.weights[run.weights > 0].min() > 1e-300  # None is subnormal, and so none is slow.


def test_large_losses():
    assert mw.replay(HEDGE, [[1000, 1001]]).next_weights == pytest.approx(
        [0.731059, 0.268941], abs=1e-6
    )


def test_totals_keep_their_digits():
    assert mw.replay(HEDGE, [[1e9, 1e9 + 2**-10]] * 100_000).learner.log_weights[1] == -97.65625
    assert mw.replay(HEDGE, [[0, 1e17], [0, 1], [1e17, 0]]).learner.log_weights.tolist() == [0, -1]


@pytest.mark.parametrize("rule", ["adahedge", "mlpoly", "boa"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scale_free_rules(rule, unit):
    losses = np.random.default_rng(0).random((200, 5))
    plain, scaled = mw.replay(rule, losses), mw.replay(rule, losses * unit)
    np.testing.assert_allclose(scaled.weights, plain.weights, atol=1e-12)
    assert scaled.regret_bound / unit == pytest.approx(plain.regret_bound)


@pytest.mark.parametrize("rule", [HEDGE, mw.Bayes()])
def test_the_mix_loss_sees_an_expert_that_underflowed(rule):
    learner = mw.replay(rule, [[0, 800]]).learner
    before = learner.mix_loss
    learner.update([1000, 0])
    assert learner.mix_loss - before == pytest.approx(800)


def test_a_tiny_gap_has_no_cancellation():
    learner = mw.replay(mw.Hedge(1e-9), [[0, 1]]).learner
    assert learner.mixability_gap == pytest.approx(1.25e-10, rel=1e-9, abs=0)


def test_a_tiny_linear_step_moves_the_log_weights():
    learner = mw.replay(mw.LinearWeights(1e-17), [[0, 1]]).learner
    assert learner.log_weights[1] == pytest.approx(-1e-17, abs=0)


def test_a_linear_step_that_would_end_an_expert_is_refused():
    with pytest.raises(mw.InputError, match=r"losses\[0, 1\] is 2.0.*and 2 "):
        mw.replay(mw.LinearWeights(0.5), [[0, 2]])


@pytest.mark.parametrize("rule", [mw.Hedge, mw.LinearWeights, mw.FixedShare, mw.OptimisticHedge])
@pytest.mark.parametrize("rate", [-1, np.nan, "1"])
def test_bad_rates(rule, rate):
    with pytest.raises(mw.InputError, match="learning_rate"):
        rule(rate)


def test_the_extreme_rates():
    losses = [[1, 0, 0], [0, 0.5, 0.5]]
    assert mw.replay(mw.Hedge(0), losses, prior=[2, 1, 1]).next_weights.tolist() == [
        0.5,
        0.25,
        0.25,
    ]
    assert mw.replay(mw.Hedge(np.inf), losses).next_weights.tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize("rule", [HEDGE, mw.Bayes(), mw.FixedShare(1.0, 1e-300)])
def test_an_infinite_log_loss(rule):
    learner = mw.replay(rule, [[0, np.inf]]).learner
    assert learner.weights == pytest.approx([1, 0], abs=1e-299)
    assert learner.mix_loss == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_experts": 0}, "n_experts must be at least 1"),
        ({}, "n_experts must be a whole number"),
        ({"n_experts": 10**12}, "at most"),
        ({"prior": [1, -1]}, r"prior\[1\] is -1"),
        ({"prior": [0, 0]}, "all zero"),
        ({"prior": [1, np.nan]}, "finite"),
        ({"n_experts": 3, "prior": [1, 1]}, "3 entries"),
    ],
)
def test_bad_experts(arguments, message):
    with pytest.raises(mw.InputError, match=message):
        mw.Learner(HEDGE, **arguments)


def test_small_dtypes_are_widened_first():
    for losses in (np.array([[1, 0]], np.uint8), np.array([[100, -100]], np.int8)):
        expected = mw.replay(HEDGE, losses.tolist(), gains=True).next_weights
        assert np.array_equal(mw.replay(HEDGE, losses, gains=True).next_weights, expected)
    tenths = np.full((1_000_000, 1), 0.1, np.float32)
    assert mw.replay(HEDGE, tenths).loss == pytest.approx(1e6 * float(np.float32(0.1)), rel=1e-15)


def test_negative_losses_give_no_negative_bound():
    run = mw.replay(mw.Hedge(0.5), np.full((12, 2), -0.5))
    assert run.regret == 0 < run.regret_bound


@pytest.mark.parametrize(
    ("rule", "textbook"),
    [
        (mw.Hedge(horizon=400, loss_range=(-2, 3)), 5 * np.sqrt(400 * np.log(8) / 2)),
        (mw.LinearWeights(horizon=400, loss_range=(-2, 3)), 3 * 2 * np.sqrt(400 * np.log(8))),
    ],
)
def test_the_textbook_rate_gives_the_textbook_bound(rule, textbook):
    learner = mw.Learner(rule, 8)
    for _ in range(400):
        learner.update(np.where(learner.weights >= np.median(learner.weights), 3, -2))
    assert learner.regret <= learner.regret_bound <= textbook


def test_sampling_is_seeded_and_follows_the_weights():
    first, second = (mw.Learner(HEDGE, prior=[0, 1, 3, 0], seed=5) for _ in range(2))
    draws = [first.sample() for _ in range(4000)]
    assert draws == [second.sample() for _ in range(4000)]
    assert np.bincount(draws, minlength=4) / 4000 == pytest.approx([0, 0.25, 0.75, 0], abs=0.03)
    assert first.sample(awake=[1, 1, 0, 1]) == 1
