"""What every rule must do. A new rule fails here until it has an example and a reference."""

import copy
import pickle
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
from slow_rules import REFERENCES, slow_replay

import multiweights as mw
from multiweights.learners.rule import rule_classes

RULES = [
    mw.Hedge(0.7),
    mw.Hedge(horizon=100),
    mw.Hedge(),
    mw.LinearWeights(0.5),
    mw.LinearWeights(horizon=100),
    mw.AdaHedge(),
    mw.FixedShare(2.0, 0.05),
    mw.FixedShare(2.0, 0),
    mw.MixPastPosteriors(2.0, 0.05),
    mw.Bayes(),
    mw.Bayes(tempering=0.5, switching=0.02),
    mw.OptimisticHedge(0.5),
    mw.MLPoly(),
    mw.BOA(),
    mw.AdaptMLProd(),
    mw.Squint(),
]
each_rule = pytest.mark.parametrize("rule", RULES, ids=str)


def test_every_built_in_rule_is_covered():
    built_in = {
        n for n, rule in rule_classes().items() if rule.__module__.startswith("multiweights")
    }
    assert built_in == {rule.name for rule in RULES} == REFERENCES.keys()


@each_rule
def test_the_contract(rule):
    report = mw.check_rule(rule)
    assert report.bounded_rounds == report.rounds
    assert report.closest > 0.1  # The bound says something.


@pytest.mark.parametrize(
    "rule",
    [r for r in RULES if not isinstance(r, mw.LinearWeights | mw.Squint | mw.AdaptMLProd)],
    ids=str,
)
def test_the_contract_on_large_signed_losses(rule):
    mw.check_rule(rule, loss_range=(-3000, 500), n_rounds=40, seed=1)


@pytest.mark.parametrize("rule", [mw.MLPoly(), mw.BOA(), mw.AdaHedge()], ids=str)
def test_scale_free_bounds_survive_surprises(rule):
    rng = np.random.default_rng(0)
    for _ in range(300):
        n, n_rounds = rng.integers(2, 6), rng.integers(1, 40)
        losses = rng.standard_cauchy((n_rounds, n)) * 10.0 ** rng.integers(-6, 6, (n_rounds, 1))
        awake = rng.random(losses.shape) < 0.7
        awake[:, rng.integers(n)] = True
        learner = mw.replay(rule, losses, awake=awake, prior=rng.random(n) ** 3).learner
        assert (learner.regrets <= learner.regret_bounds + 1e-12 * abs(losses).max()).all()


@pytest.mark.parametrize("rule", [*RULES, mw.MLPoly(discount=0.9)], ids=str)
@pytest.mark.parametrize("n", [2, 37])
@pytest.mark.parametrize("sleepy", [False, True])
def test_a_slow_reference_agrees(rule, n, sleepy):
    rng = np.random.default_rng(n)
    losses, prior = rng.random((100, n)) ** rng.uniform(0.5, 2, n), rng.dirichlet(np.ones(n))
    awake = rng.random(losses.shape) < (0.7 if sleepy else 1)
    awake[0] = awake[:, 0] = True
    run = mw.replay(rule, losses, prior=prior, awake=awake if sleepy else None)
    weights, regrets = slow_replay(rule, losses, prior, awake)
    np.testing.assert_allclose(run.weights, weights, atol=1e-10)
    np.testing.assert_allclose(run.learner.regrets, regrets, atol=1e-9)
    assert run.regret == pytest.approx(regrets.max())


@dataclass(frozen=True)
class Boastful(mw.Hedge):
    def bound(self, state):
        true = super().bound(state)
        return replace(true, terms=0.8 * true.terms)


def test_a_false_bound_is_caught():
    with pytest.raises(mw.ContractError, match="above its bound"):
        mw.check_rule(Boastful(0.7))


@dataclass(frozen=True)
class RegretMatching(mw.Rule):
    def start(self, prior):
        return mw.State(prior, np.zeros((1, len(prior))), np.zeros(1))

    @staticmethod
    def score(state, awake, out):
        out[:] = np.maximum(state.vectors[0], 0)

    @staticmethod
    def update(state, played):
        regrets = played.paid - played.losses
        state.vectors[0] += regrets
        state.scalars[0] += (regrets**2).sum()

    def bound(self, state):
        return mw.Bound(0, np.sqrt(state.scalars[0]))


def test_a_users_own_rule_keeps_the_contract():
    assert mw.check_rule(RegretMatching(), n_rounds=30).closest > 0.5


@each_rule
def test_one_expert_equal_losses_and_a_zero_prior(rule):
    alone = mw.replay(rule, np.random.default_rng(0).random((20, 1)))
    assert (alone.weights == 1).all()
    assert alone.regret == pytest.approx(0, abs=1e-15)
    equal = mw.replay(rule, np.full((20, 3), 0.3), prior=[1, 2, 5])
    np.testing.assert_allclose(equal.next_weights, [1 / 8, 2 / 8, 5 / 8])
    assert equal.regret == pytest.approx(0, abs=1e-14)
    barred = mw.replay(rule, [[1, 0]] * 20, prior=[1, 0])
    assert barred.next_weights.tolist() == [1, 0]
    assert barred.learner.regret_bounds[1] == np.inf
    assert barred.regret_bound is None


@each_rule
def test_gains_are_negated_losses(rule):
    gains = np.random.default_rng(0).random((30, 3))
    assert np.array_equal(
        mw.replay(rule, gains, gains=True).weights, mw.replay(rule, -gains).weights
    )


@each_rule
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.update([0, np.nan, 0]), r"losses\[1\] is nan"),
        (lambda learner: learner.update(np.array([0, 0, -np.inf])), r"losses\[2\] is -inf"),
        (lambda learner: learner.update([np.inf] * 3), r"losses\[0\] is inf"),
        (lambda learner: learner.update([1e308, -1e308, 0]), r"losses\[0\]"),
        (lambda learner: learner.update(np.zeros(4)), "3 entries"),
        (lambda learner: learner.update(np.zeros((1, 3))), "1-dimensional"),
        (lambda learner: learner.update(["0", "1", "0"]), "real numbers"),
        (lambda learner: learner.update(np.ma.masked_equal([0, 1, 0], 1)), r"losses\[1\] is nan"),
        (lambda learner: learner.update([0, 1, 0], awake=[0, 0, 0]), "nobody awake"),
        (lambda learner: learner.update([0, np.nan, 0], awake=[0, 1, 1]), r"losses\[1\]"),
        (lambda learner: learner.update_many([[0, 1, 0], [0, 0, np.nan]]), r"losses\[1, 2\]"),
        (lambda learner: learner.update_many(np.zeros((2, 2))), "2 columns"),
    ],
)
def test_bad_input_changes_nothing(rule, call, message):
    learner = mw.replay(rule, [[0.1, 0.5, 0.9]] * 3).learner
    twin = copy.deepcopy(learner)
    with pytest.raises(mw.InputError, match=message):
        call(learner)
    assert np.array_equal(learner.weights, twin.weights)
    for each in (learner, twin):
        each.update([0.7, 0.2, 0.4])
    assert np.array_equal(learner.weights, twin.weights)
    assert (learner.rounds, learner.regret, learner.regret_bound) == (
        4,
        twin.regret,
        twin.regret_bound,
    )


@each_rule
def test_nothing_is_aliased_and_memory_is_constant(rule):
    prior, losses = np.ones(3), np.array([0.1, 0.0, 0.5, 0.0, 0.9])[::2]
    learner = mw.Learner(rule, prior=prior)
    learner.weights[:] = prior[:] = 0
    learner.update(losses)
    assert np.array_equal(learner.weights, mw.replay(rule, [losses]).next_weights)
    assert np.array_equal(pickle.loads(pickle.dumps(learner)).weights, learner.weights)
    tracemalloc.start()
    for _ in range(2000):
        learner.update(losses)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 2000


@pytest.mark.parametrize(
    ("rule", "losses"),
    [
        (mw.Hedge(0), [0, 1]),
        (mw.Hedge(np.inf), [0, 1]),
        (mw.LinearWeights(0.6), [0, 1]),
        (mw.LinearWeights(0.1), [0, 1.5]),
        (mw.FixedShare(1, share=1), [0, 1]),
        (mw.MLPoly(discount=0.9), [0, 1]),
        (mw.AdaptMLProd(), [0, 30]),
        (mw.Squint(), [0, 1e250]),
    ],
    ids=str,
)
def test_no_bound_where_a_condition_fails(rule, losses):
    run = mw.replay(rule, [losses] * 3)
    assert run.regret_bound is None
    assert run.next_weights.sum() == pytest.approx(1)
