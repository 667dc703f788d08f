"""The learners against river, and against a plain NumPy loop of each rule."""

from functools import partial

import numpy as np
from river import bandit

import multiweights as mw
from benchmarks.harness import duration, in_turns, print_header, print_row, ratio, timed
from benchmarks.numpy_rules import LOOPS
from benchmarks.suites.forecast import make_table, new_peer, stream_of


def streaming():
    rows, outcomes = stream_of(table := make_table(20_000, 10))
    losses = list(np.ascontiguousarray(table.select("^m.*$").to_numpy() - np.c_[outcomes]) ** 2)

    def peer():
        model = new_peer(rows[0])
        for row, outcome in zip(rows, outcomes, strict=True):
            model.learn_predict_one(row, outcome)
        return model.weights

    def ours(rule):
        learner = mw.Learner(rule, 10)
        for row in losses:
            learner.weights  # noqa: B018
            learner.update(row)
        return learner.weights

    np.testing.assert_allclose(ours(mw.Hedge(0.05)), peer(), atol=1e-9)
    print_header("a round at 10 experts", "river's EWARegressor", "Learner")
    for rule in (mw.Hedge(0.05), mw.MLPoly(), mw.AdaHedge()):
        (theirs, _), (seconds, _) = in_turns(peer, partial(ours, rule))
        print_row(
            rule.name,
            duration(theirs / len(rows)),
            f"{duration(seconds / len(rows))} ({ratio(theirs / seconds)})",
        )


def replay():
    shapes, rng = ((20_000, 10), (2000, 1000), (2000, 10_000)), np.random.default_rng(0)
    tables = [rng.random(shape) ** rng.uniform(0.9, 1.1, shape[1]) for shape in shapes]
    print_header("a round, against NumPy", *(f"{n:,} experts" for _, n in shapes))
    for rule, loop in LOOPS.items():
        cells = []
        for losses in tables:
            works = partial(loop, rule, losses), partial(mw.replay, rule, losses)
            (theirs, expected), (seconds, run) = in_turns(*works, budget=1.5)
            np.testing.assert_allclose(run.weights, expected, atol=1e-8)
            cells.append(f"{duration(seconds / len(losses))} ({ratio(theirs / seconds)})")
        print_row(rule.name, *cells)


def exp3():
    losses = (np.random.default_rng(0).random((20_000, 10)) ** np.linspace(0.2, 3, 10)).tolist()

    def peer():
        policy, arms = bandit.Exp3(gamma=0.05, seed=0), list(range(10))
        for row in losses:
            arm = policy.pull(arms)
            policy.update(arm, 1 - row[arm])

    def ours():
        learner = mw.Exp3IX(10, len(losses), seed=0)
        for row in losses:
            arm = learner.choose()
            learner.update(arm, row[arm])
        return learner.weights

    (theirs, _), (seconds, weights) = in_turns(peer, ours)
    assert weights.argmax() >= 8
    print_header("a round at 10 arms", "river's Exp3", "Exp3IX")
    print_row(
        "choose and update",
        duration(theirs / len(losses)),
        f"{duration(seconds / len(losses))} ({ratio(theirs / seconds)})",
    )


def thresholds():
    def play(inputs):
        learner = mw.Thresholds()
        for x in inputs:
            learner.update(x, x > 0.3)
        return learner

    play([0.5])
    print_header("Thresholds, rounds", "a round")
    for n_rounds in (1000, 10_000, 100_000):
        seconds, learner = timed(lambda: play(np.random.default_rng(0).random(n_rounds).tolist()))  # noqa: B023
        assert learner.expected_mistakes <= learner.mistake_bound
        print_row(f"{n_rounds:,}", duration(seconds / n_rounds))


SECTIONS = [streaming, replay, exp3, thresholds]
