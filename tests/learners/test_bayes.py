import numpy as np
import pytest

import multiweights as mw


def test_it_is_bayes_rule():
    rng = np.random.default_rng(0)
    likelihoods, prior = rng.random((60, 5)), rng.dirichlet(np.ones(5))
    posterior, joint = mw.Posterior(prior=prior), prior.copy()
    for row in likelihoods:
        assert posterior.predictive(row) == pytest.approx(joint @ row / joint.sum(), rel=1e-13)
        posterior.update(np.log(row))
        joint *= row
        np.testing.assert_allclose(posterior.weights, joint / joint.sum(), rtol=1e-12)
    assert posterior.log_evidence == pytest.approx(np.log(joint.sum()), rel=1e-14)
    own_losses = -np.log(likelihoods).sum(axis=0)
    assert (-posterior.log_evidence <= own_losses - np.log(prior)).all()
    np.testing.assert_allclose(posterior.regret_bounds, -np.log(prior))


def test_switching_is_the_forward_algorithm():
    likelihoods = np.random.default_rng(0).random((30, 3))
    moves, forward = 0.9 * np.eye(3) + 0.1 / 3, np.full(3, 1 / 3)
    for row in likelihoods:
        forward = (forward * row) @ moves
    posterior = mw.Posterior(3, switching=0.1)
    posterior.update_many(np.log(likelihoods))
    assert posterior.log_evidence == pytest.approx(np.log(forward.sum()))


def test_an_impossible_observation_changes_nothing():
    posterior = mw.Posterior(3)
    posterior.update([-np.inf, -1, -2])
    weights, evidence = posterior.weights, posterior.log_evidence
    for row in ([-np.inf] * 3, [0, -np.inf, -np.inf]):
        with pytest.raises(mw.InputError, match="impossible"):
            posterior.update(row)
    posterior.update([-np.inf, 0, 0])
    assert weights[0] == 0
    assert np.array_equal(posterior.weights, weights)
    assert posterior.log_evidence == pytest.approx(evidence)


def test_uncertainty():
    posterior = mw.Posterior(prior=[0.1, 0.6, 0, 0.3])
    assert [posterior.credible_set(level).tolist() for level in (0.5, 0.9, 1)] == [
        [1],
        [1, 3],
        [1, 3, 0],
    ]
    mean, variance = posterior.predictive_moments([0, 1, 9, 2], [1, 1, 1, 2])
    assert (mean, variance) == pytest.approx((1.2, 1.3 + 1.8 - 1.2**2))
    assert posterior.predictive(np.eye(4)) == pytest.approx(posterior.weights)


@pytest.mark.parametrize("seed", range(5))
def test_the_aggregating_regret_does_not_grow(seed):
    rng, learner = np.random.default_rng(seed), mw.Aggregating(4, outcome_range=(-1, 3))
    rows, outcomes, predictions = rng.choice([-1, 0.3, 3], (400, 4)), [], []
    for row in rows:
        predictions.append(learner.predict(row))
        outcomes.append(3.0 if predictions[-1] < row[0] else -1.0)
        learner.update(row, outcomes[-1])
        assert learner.regret <= learner.regret_bound == pytest.approx(8 * np.log(4))
    best = ((rows - np.c_[outcomes]) ** 2).sum(axis=0).min()
    assert learner.regret == pytest.approx(((np.array(predictions) - outcomes) ** 2).sum() - best)
    batch = mw.Aggregating(4, outcome_range=(-1, 3))
    np.testing.assert_allclose(batch.update_many(rows, outcomes), predictions, atol=1e-13)
    with pytest.raises(mw.InputError, match="from -1 to 3"):
        batch.update_many(rows[:1], [3.5])
    with pytest.raises(mw.InputError, match=r"at most 3, not 3\.5"):
        learner.update(rows[0], 3.5)
