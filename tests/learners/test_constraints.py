import numpy as np
import pytest
from scipy.optimize import minimize

import multiweights as mw
from multiweights.learners.constraints import softmax


def test_one_clipping_pass_is_not_enough():
    assert mw.Capped(0.4).project([0.6, 0.35, 0.05]) == pytest.approx([0.4, 0.4, 0.2])


def test_a_cap_lifts_weights_that_underflowed():
    logs = mw.Capped(0.5).project_logs(np.array([0, -1e4, -1e4 - np.log(3)]))
    assert softmax(logs) == pytest.approx([0.5, 0.375, 0.125])


@pytest.mark.parametrize(
    ("constraint", "prior"),
    [
        (mw.Capped(0.4), [1, 1, 0]),
        (mw.Floor(0.4), [1, 1, 1]),
        (mw.Floor(0.1), [1, 1, 0]),
        (mw.Polytope([[1, 0, 0], [-1, 0, 0]], [0.2, -0.3]), [1, 1, 1]),
    ],
)
def test_an_empty_set_is_refused(constraint, prior):
    with pytest.raises(mw.InputError, match="infeasible"):
        mw.Learner(mw.Hedge(1), prior=prior, constraint=constraint)


@pytest.mark.parametrize("seed", range(20))
def test_limits_match_bisection_and_the_polytope(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 30)
    q = rng.dirichlet(np.full(n, 0.5)) + 1e-9
    cap, floor = min(1, rng.choice([1, 1.5, 4]) / n), rng.choice([1, 0.5, 0.1]) / n
    for constraint, ends, sign in (
        (mw.Capped(cap), (0, cap), 1),
        (mw.Floor(floor), (floor, 1), -1),
    ):
        low, high = -60.0, 60.0
        for _ in range(100):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if np.clip(np.exp(middle) * q, *ends).sum() < 1 else (low, middle)
            )
        expected = np.clip(np.exp(high) * q, *ends)
        np.testing.assert_allclose(constraint.project(q), expected, atol=1e-12)
        polytope = mw.Polytope(sign * np.eye(n), np.full(n, sign * constraint.limit))
        np.testing.assert_allclose(polytope.project(q), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_a_polytope_matches_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    q, inside, matrix = (
        rng.dirichlet(np.ones(6)),
        rng.dirichlet(np.ones(6)),
        rng.normal(size=(4, 6)),
    )
    limits = matrix @ inside + 0.01
    rules = [
        {"type": "eq", "fun": lambda p: p.sum() - 1},
        {"type": "ineq", "fun": lambda p: limits - matrix @ p},
    ]
    found = minimize(
        lambda p: p @ np.log(p / q), inside, bounds=[(1e-9, 1)] * 6, constraints=rules, tol=1e-13
    )
    np.testing.assert_allclose(
        mw.Polytope(matrix * 1e6, limits * 1e6).project(q), found.x, atol=1e-5
    )


def half_on_the_first_two(q):
    return np.r_[q[:2] / q[:2].sum(), q[2:] / q[2:].sum()] / 2


CONSTRAINTS = [
    mw.Capped(0.3),
    mw.Floor(0.05),
    mw.Polytope([[1, 1, 0, 0, 0], [0, -1, -1, 0, 0]], [0.3, -0.4]),
    mw.Projection(half_on_the_first_two),
]


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("rule", [mw.Hedge(0.5), mw.LinearWeights(0.5)])
def test_the_bound_holds_against_every_allowed_distribution(rule, constraint, tmp_path):
    rng, learner = np.random.default_rng(0), mw.Learner(rule, 5, constraint=constraint)
    played, losses = [], []
    for t in range(120):
        played.append(weights := learner.weights)
        losses.append(
            rng.random(5) ** [4, 1, 2, 1, 1] if t % 2 else 1.0 * (weights == weights.max())
        )
        learner.update(losses[-1])
        factors = np.exp(-0.5 * losses[-1]) if rule.name == "hedge" else 1 - 0.5 * losses[-1]
        np.testing.assert_allclose(
            learner.weights, constraint.project(weights * factors), atol=1e-8
        )
        assert constraint.violation(learner.weights) < 1e-9
        if t == 60:
            learner.save(tmp_path / "learner")
            own = constraint if isinstance(constraint, mw.Projection) else None
            learner = mw.Learner.load(tmp_path / "learner", projection=own)
    assert np.array_equal(mw.replay(rule, losses, constraint=constraint).weights, played)
    for _ in range(20):
        allowed = constraint.project(rng.dirichlet(np.full(5, 0.3)) + 1e-6)
        regret = ((np.array(played) - allowed) * losses).sum()
        assert learner.regret_against(allowed) == pytest.approx(regret)
        assert regret <= learner.regret_bound_against(allowed)
        if isinstance(constraint, mw.Capped | mw.Floor):
            assert regret <= learner.regret + 1e-9 <= learner.regret_bound + 2e-9
    assert learner.regret_bound_against([1, 0, 0, 0, 0]) is None


def test_a_failing_projection_changes_nothing():
    learner = mw.Learner(mw.Hedge(1), 2, constraint=lambda q: q if q[0] < 0.6 else [np.nan, 1])
    with pytest.raises(mw.InputError, match="the projection"):
        learner.update([0, 5])
    assert (learner.rounds, learner.weights.tolist()) == (0, [0.5, 0.5])


def test_pairings_without_a_guarantee_are_refused():
    with pytest.raises(mw.InputError, match="takes no constraint"):
        mw.Learner("mlpoly", 3, constraint=mw.Capped(0.5))
    with pytest.raises(mw.InputError, match="sleeping"):
        mw.Learner(mw.Hedge(1), 3, constraint=mw.Capped(0.5)).update([0, 0, 0], awake=[1, 1, 0])


@pytest.mark.parametrize("seed", range(4))
def test_a_polytope_that_holds_a_point_is_never_called_empty(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        n, n_rows = rng.integers(2, 20), rng.integers(1, 12)
        inside, matrix = rng.dirichlet(np.ones(n)), rng.normal(size=(n_rows, n))
        matrix[0] = rng.choice([0.1, 1.0])  # Met with equality by every distribution.
        slack = rng.exponential(0.05, n_rows) * (rng.random(n_rows) < 0.5)
        polytope = mw.Polytope(matrix, matrix @ inside + slack)
        q = np.exp(rng.normal(size=n) * rng.choice([1, 30]))
        p = polytope.project(q)
        assert polytope.violation(p) < 1e-8
        # Pythagoras: the projection is no further than q from any point of the set.
        assert inside @ np.log(p / q * q.sum()) >= -1e-6
