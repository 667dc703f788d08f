import itertools

import numpy as np
import pytest

import multiweights as mw
from multiweights.learners.classes import interval_tree


def slow_dimension(table):
    splits = [
        (table[column], table[~column]) for column in table.T if 0 < column.sum() < len(table)
    ]
    return max((1 + min(map(slow_dimension, sides)) for sides in splits), default=0)


@pytest.mark.parametrize("seed", range(15))
def test_dimension_and_mistakes_against_a_greedy_adversary(seed):
    rng = np.random.default_rng(seed)
    table = rng.random((rng.integers(1, 14), 5)) < rng.uniform(0.1, 0.6)
    dimension = mw.littlestone_dimension(table)
    assert dimension == slow_dimension(table)
    for kind, bound in ((mw.Halving, np.log2(len(table)) // 1), (mw.StandardOptimal, dimension)):
        learner = kind(table)
        while True:
            alive = table[learner.consistent]
            wrong = [(x, 1 - learner.predict(x)) for x in range(5)]
            options = [
                (slow_dimension(alive[alive[:, x] == y]), x, y)
                for x, y in wrong
                if y in alive[:, x]
            ]
            if not options:
                break
            learner.update(*max(options)[1:])
        assert min(1, dimension) <= learner.mistakes <= learner.mistake_bound == bound


def test_known_dimensions():
    assert mw.littlestone_dimension(list(itertools.product([0, 1], repeat=7))) == 7
    assert mw.littlestone_dimension(np.tri(300)) == 8


def test_an_impossible_label_changes_nothing():
    learner = mw.Halving(np.tri(4))
    with pytest.raises(mw.InputError, match="no hypothesis"):
        learner.update(0, 0)
    assert (learner.mistakes, len(learner.consistent)) == (0, 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mw.littlestone_dimension(np.random.default_rng(0).random((3000, 500)) < 0.1),
        lambda: mw.labellings(np.arange(5000), "intervals"),
        lambda: mw.labellings([0, 1], (lambda x: x > 0 for _ in itertools.count())),
    ],
)
def test_a_class_too_large_is_refused(call):
    with pytest.raises(mw.InputError, match="too large"):
        call()


@pytest.mark.parametrize("rate", [0.3, 40.0])
@pytest.mark.parametrize("seed", range(4))
def test_thresholds_are_hedge_on_the_cells_of_a_grid(rate, seed):
    rng, grid = np.random.default_rng(seed), np.linspace(-2, 6, 65)
    middles = (grid[1:] + grid[:-1]) / 2
    learner, cells = mw.Thresholds((-2, 6), rate), mw.Learner(mw.Hedge(rate), 64)
    errors = np.zeros(64)
    for x in rng.choice(grid, 300):
        label = (x >= 1) != (rng.random() < 0.2)
        assert learner.probability(x) == pytest.approx(cells.weights @ (x >= middles), abs=1e-9)
        learner.update(x, label)
        cells.update((x >= middles) != label)
        errors += (x >= middles) != label
        assert learner.best_mistakes == errors.min()
        bound = (rate * errors.min() - np.log(np.mean(errors == errors.min()))) / (
            1 - np.exp(-rate)
        )
        assert learner.expected_mistakes <= learner.mistake_bound == pytest.approx(bound)
    assert learner.expected_mistakes == pytest.approx(cells.loss)


def test_sorted_inputs_keep_the_tree_shallow():
    learner = mw.Thresholds()
    for x in np.linspace(0, 1, 20_000):
        learner.update(x, x > 0.5)
    nodes, depth = np.arange(1, 20_001), 0
    while nodes.any():
        nodes, depth = learner._links[nodes[nodes > 0], interval_tree.PARENT], depth + 1
    assert depth < 4 * np.log2(20_000)


def test_labellings_are_all_there_and_distinct():
    inputs, cuts = np.array([3, 1, 2, 2, 5]), np.arange(0.5, 6)
    for name, functions in (
        ("thresholds", [lambda x, a=a: x > a for a in cuts]),
        ("intervals", [lambda x, a=a, b=b: (x > a) & (x < b) for a in cuts for b in cuts]),
    ):
        assert sorted(mw.labellings(inputs, name).tolist()) == sorted(
            mw.labellings(inputs, functions).tolist()
        )


def test_known_inputs_under_noise():
    rng = np.random.default_rng(0)
    inputs = rng.random(120)
    labels = ((inputs > 0.3) & (inputs < 0.7)) != (rng.random(120) < 0.1)
    table = mw.labellings(inputs, "intervals")
    known = mw.KnownInputs(table)
    for x, label in enumerate(labels):
        known.update(x, label)
    assert known.learner.regret == pytest.approx(
        known.learner.loss - (table != labels).sum(axis=1).min()
    )
    assert (
        known.learner.regret <= known.learner.regret_bound <= np.sqrt(120 * np.log(len(table)) / 2)
    )
    assert known.mistakes <= 2 * known.learner.loss
