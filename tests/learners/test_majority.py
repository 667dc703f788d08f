import numpy as np
import pytest

import multiweights as mw


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_the_bound_holds_when_the_heavier_side_is_always_wrong(randomized, rate):
    rng, majority = (
        np.random.default_rng(0),
        mw.WeightedMajority(8, rate, randomized=randomized, seed=0),
    )
    weights, errors = np.ones(8), 0
    for _ in range(300):
        votes = rng.integers(2, size=8)
        outcome = int(majority.weights @ votes < 0.5)
        errors += majority.predict(votes) != outcome
        majority.update(votes, outcome)
        weights *= 1 - rate * (votes != outcome)
        assert majority.expected_mistakes <= majority.mistake_bound
    assert majority.mistakes == errors
    np.testing.assert_allclose(majority.weights, weights / weights.sum())
    assert abs(majority.mistakes - majority.expected_mistakes) < 30


@pytest.mark.parametrize("randomized", [False, True])
def test_stream_equals_batch(randomized):
    rng = np.random.default_rng(0)
    votes, outcomes = rng.integers(2, size=(200, 11)), rng.integers(2, size=200)
    stream, batch = (mw.WeightedMajority(11, randomized=randomized, seed=1) for _ in range(2))
    predictions = []
    for row, outcome in zip(votes, outcomes, strict=True):
        predictions.append(stream.predict(row))
        stream.update(row, outcome)
    assert batch.update_many(votes, outcomes).tolist() == predictions
    assert (batch.mistakes, batch.mistake_bound) == (stream.mistakes, stream.mistake_bound)


def test_a_near_tie_is_decided_the_same_way_each_time():
    answers = {mw.WeightedMajority(prior=[0.1, 0.2, 0.3]).predict([1, 1, 0]) for _ in range(5)}
    assert len(answers) == 1


def test_votes_are_zeros_and_ones():
    majority = mw.WeightedMajority(2)
    for votes, outcome in (([1, -1], 1), ([1, 0], 2), ([1, 0, 1], 1)):
        with pytest.raises(mw.InputError):
            majority.update(votes, outcome)
    assert majority.expert_mistakes.tolist() == [0, 0]
