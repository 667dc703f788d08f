"""A whole fit. Held-out rows choose the number of rounds, the scale of the scores and the cap.

Runs on the folds advance in step with the run on all rows, so that threads have work to share.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import TypeVar

import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights._core.chunks import paced
from multiweights._core.solving import Monitor, Status
from multiweights._core.threads import run_together
from multiweights.boosting.calibration import fit_scale
from multiweights.boosting.engine import state
from multiweights.boosting.engine.rounds import run_steps
from multiweights.boosting.runs import Grown, Problem, Run, start_run
from multiweights.boosting.scores import winners
from multiweights.boosting.targets import TINY, Targets

T = TypeVar("T")
R = TypeVar("R")

#: From this many rows on, the few that are held out are not worth a second run.
LARGE = 100_000
#: The caps that ``weight_cap="auto"`` tries.
CAPS = (None, 4.0, 2.0, 1.5, 1.25)
_N_FOLDS = 5
#: A round with more additions than this is worth sharing among threads.
_CELLS_FOR_THREADS = 2_000_000
_NO_ROWS = np.empty(0, np.int64)
_REASONS = {state.RUNNING: "rounds", state.NO_EDGE: "no edge", state.PERFECT: "perfect"}
STOP_REASONS = (*_REASONS.values(), "validation", Status.TIME_LIMIT.value, Status.STOPPED.value)


@dataclass(frozen=True)
class Schedule:
    """How long to boost, and what to hold rows out for."""

    most_rounds: int
    stops_early: bool
    calibrates: bool
    chooses_cap: bool
    n_threads: int


@dataclass(frozen=True)
class Trained:
    """The outcome of a fit. ``held_rows`` are those that the ensemble was not fitted to."""

    grown: Grown
    scale: float
    weight_cap: float | None
    stop_reason: str
    held_rows: Ints
    validation_loss: float | None
    validation_error: float | None


@dataclass(frozen=True)
class _Checkpoint:
    n_rounds: int
    scale: float
    loss: float
    error: float


def train(
    problem: Problem,
    targets: Targets,
    schedule: Schedule,
    monitor: Monitor,
    earlier: Grown | None = None,
) -> Trained:
    """Fit, or add to an earlier ensemble."""
    folds = _folds(targets, schedule, problem)
    if problem.estimator is None:
        _ = run_steps.compiled  # On this thread, where Ctrl-C can stop the compiler.
    if not (schedule.chooses_cap and folds):
        return _Training(problem, targets, schedule, folds, monitor).run(earlier)
    fits = []
    for cap in CAPS:
        capped = replace(problem, recipe=replace(problem.recipe, weight_cap=cap))
        training = _Training(capped, targets, schedule, folds, monitor)
        fits.append(training.run(earlier))
        if training.interruption:
            break
    # The error alone is noisy, and the loss alone is hard on capped scores, which are not odds.
    best = min(fits, key=lambda fit: (fit.validation_loss or 0.0) + (fit.validation_error or 0.0))
    return replace(best, stop_reason=str(training.interruption or best.stop_reason))


def _folds(targets: Targets, schedule: Schedule, problem: Problem) -> list[Bools]:
    """Which rows each validating run holds out, with the classes in proportion."""
    labels, chooses = targets.labels, schedule.stops_early or schedule.chooses_cap
    n, rng = len(labels), np.random.default_rng(problem.recipe.seed)
    if n < TINY or len(targets.classes) == 1 or not (chooses or schedule.calibrates):
        return []
    if n >= LARGE:
        is_held = np.zeros(n, np.bool_)
        drawn = rng.choice(n, min(n // 10, 30_000) if chooses else 5_000, replace=False)
        is_held[drawn[np.bincount(labels)[labels[drawn]] >= 10]] = True
        return [is_held]
    shuffled = rng.permutation(n)
    fold_of = np.empty(n, np.int64)
    fold_of[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(n) % _N_FOLDS
    n_folds = (5 if n < 1000 else 3 if n < 3000 else 1) if chooses or n < 250 else 1
    return [fold_of == fold for fold in range(n_folds)]


def _checkpoints(schedule: Schedule, n_earlier: int) -> Iterator[int]:
    n_rounds = 0
    while schedule.stops_early and n_rounds < schedule.most_rounds:
        if n_rounds >= max(1, n_earlier):
            yield n_rounds
        n_rounds += max(5, n_rounds // 8)
    yield schedule.most_rounds


class _Training:
    def __init__(
        self,
        problem: Problem,
        targets: Targets,
        schedule: Schedule,
        folds: list[Bools],
        monitor: Monitor,
    ) -> None:
        self.problem, self.targets, self.schedule = problem, targets, schedule
        self.folds, self.monitor = folds, monitor
        self.interruption: Status | None = None
        self.n_earlier = 0
        self.n_cells = problem.cells_per_round(targets)
        self.refits = not folds or len(targets.rows) < LARGE
        has_spare_threads = schedule.n_threads > len(folds) + 1
        shares_rounds = not self.refits or (has_spare_threads and self.n_cells > _CELLS_FOR_THREADS)
        self.threads_in_run = schedule.n_threads if shares_rounds else 1
        # A user's estimator need not be safe in threads.
        is_alone = shares_rounds or problem.estimator is not None
        self.runs_at_once = 1 if is_alone else schedule.n_threads

    def run(self, earlier: Grown | None) -> Trained:
        problem, targets, schedule = self.problem, self.targets, self.schedule

        def start(fold: Bools | None) -> Run:
            if fold is None:
                return start_run(problem, targets, _NO_ROWS, self.threads_in_run, earlier)
            taken_up = None if self.refits else earlier
            own, held = targets.take(~fold), targets.rows[fold]
            return start_run(problem, own, held, self.threads_in_run, taken_up)

        runs = self._each(start, [*[None] * self.refits, *self.folds])
        main, reason, best = runs[0], None, None
        self.n_earlier = len(earlier.edges) if earlier else 0
        if self.folds:
            best = self._validate(runs)
            grown, scale = main.result(best.n_rounds), best.scale
            if best.n_rounds < len(main.edges):
                reason = "validation"
        else:
            self._advance(runs, 0, schedule.most_rounds)
            grown, scale = main.result(schedule.most_rounds), 1.0
            if schedule.calibrates and len(targets.classes) > 1:
                scale = self._scale_on_own_rows(grown)
        return Trained(
            grown,
            scale if schedule.calibrates else 1.0,
            problem.recipe.weight_cap,
            str(self.interruption or reason or _REASONS[main.halt]),
            _NO_ROWS if self.refits else targets.rows[self.folds[0]],
            best.loss if best else None,
            best.error if best else None,
        )

    def _scale_on_own_rows(self, grown: Grown) -> float:
        """Training rows flatter the scores, so they may only make up for too few short steps."""
        targets = self.targets
        scores = grown.ensemble.scores(self.problem.features[targets.rows], 1)
        scale, _ = fit_scale(scores, targets.labels, targets.weights, len(scores))
        steps = self.problem.recipe.learning_rate * max(1, len(grown.edges))
        return min(scale, max(1.0, 1.5 / steps))

    def _validate(self, runs: list[Run]) -> _Checkpoint:
        """Boost until the held-out loss has long stopped falling, and return its best point."""
        held = self.targets.take(np.concatenate([np.flatnonzero(fold) for fold in self.folds]))
        best, scale, n_done = _Checkpoint(0, 1.0, math.inf, 1.0), 1.0, 0
        # A fall in the loss that is small beside its noise is no reason to go on.
        mark, progress = best, max(0.003, 0.6 / math.sqrt(len(self.targets.rows)))
        for n_rounds in _checkpoints(self.schedule, self.n_earlier):
            n_rounds = self._advance(runs, n_done, n_rounds)
            scores: Floats = np.concatenate([run.held_scores for run in runs])
            scale, loss = fit_scale(
                scores, held.labels, held.weights, len(self.targets.rows), scale
            )
            n_done = n_rounds
            if loss < best.loss:
                error = np.average(winners(scores) != held.labels, weights=held.weights)
                best = _Checkpoint(n_rounds, scale, loss, float(error))
            if loss < mark.loss * (1 - progress):
                mark = best
            is_stale = n_rounds >= 1.2 * mark.n_rounds + 20
            if is_stale or self.interruption or all(run.halt for run in runs):
                break
        return best

    def _advance(self, runs: list[Run], n_done: int, n_rounds: int) -> int:
        """Grow the runs to ``n_rounds``. Return that, or the round at which the user ended it."""
        cells = self.n_cells // 16 if self.problem.estimator is None else 1 << 30
        for _, stop in paced(n_rounds - n_done, cells):
            self._each(methodcaller("grow_to", n_done + stop), runs)
            status = self.monitor.report(n_done + stop, 0.0, runs[0].error_bound)
            self.interruption = self.interruption or status
            if self.interruption and n_done + stop >= self.n_earlier:  # A warm start loses none.
                return n_done + stop
            if all(run.halt for run in runs):
                break
        return n_rounds

    def _each(self, work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        """Do the tasks on as many threads as may run at once, each taking the next one left."""
        places, done = iter(range(len(tasks))), dict[int, R]()

        def take_turns(_: int) -> None:
            for place in places:
                done[place] = work(tasks[place])

        run_together(take_turns, range(min(self.runs_at_once, len(tasks))))
        return [done[place] for place in range(len(tasks))]
