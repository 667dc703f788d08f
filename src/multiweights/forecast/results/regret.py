"""The proof that comes with a combination: regret to the best expert, beside its bound."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.forecast.engine.driver import ISSUE, LEARN
from multiweights.forecast.engine.schedule import N_TURNS
from multiweights.forecast.running.ran import Ran

MANY_LANES = "there are several series, horizons or quantiles"


def why_no_bound(ran: Ran, was_clipped: bool, was_absent: bool) -> str | None:
    """The condition that fails for the bound on the regret to one expert, if any does."""
    batch, memory = ran.batch, ran.memory
    if len(memory.lanes) > 1 or memory.n_blends > 1:
        return MANY_LANES
    if batch.memory.marks[0, N_TURNS] > 0:
        return "the weights began in an earlier run"
    if not memory.settings.loss.convex:
        return "the loss is not convex"
    if not _is_prompt(ran):
        return "outcomes came with a delay"
    if not memory.blend.bounds_cover_sleepers and (was_clipped or was_absent):
        return f"the best expert was sometimes {'clipped' if was_clipped else 'absent'}"
    return None


def _is_prompt(ran: Ran) -> bool:
    """Whether each outcome of the one lane was learned before the next forecast."""
    if ran.memory.settings.is_immediate and not ran.memory.by_cutoff:
        return True
    events, outcomes = _events(ran), ran.batch.outcomes[ran.batch.order[:-1]]
    learning = np.flatnonzero(events & 3 == LEARN)
    follows_its_issue = events[learning] - LEARN == events[learning - 1] - ISSUE
    return bool(follows_its_issue.all() and len(learning) == np.sum(~np.isnan(outcomes)))


def _events(ran: Ran) -> Ints:
    return ran.tape.events[1 : ran.tape.lane_starts[-1]]


def _last_lesson(ran: Ran) -> Ints:
    """The event for the last row's outcome, which the run itself had no use for."""
    last = ran.batch.order[-1:]
    return 4 * last[~np.isnan(ran.batch.outcomes[last])] + LEARN


def final_bounds(ran: Ran) -> Floats | None:
    """Each expert's bound after the last row, sorted by name."""
    states = (
        ran.memory.states if ran.tape.audits else _audit(ran, ran.tape.memory.states, _events(ran))
    )
    return _bounds(ran, _audit(ran, states, _last_lesson(ran)))


def bounds_along(ran: Ran, stops: Ints) -> Iterator[Floats | None]:
    """The same after each of the given numbers of rows."""
    events, states = np.append(_events(ran), _last_lesson(ran)), ran.tape.memory.states
    cuts = np.append(np.flatnonzero(events & 3 == ISSUE), len(events))[np.append(0, stops)]
    for start, stop in pairwise(cuts):
        states = _audit(ran, states, events[start:stop])
        yield _bounds(ran, states)


def _audit(ran: Ran, states: Floats, events: Ints) -> Floats:
    memory, ends = replace(ran.tape.memory, states=states), np.array([0, len(events)])
    return replace(ran.tape, memory=memory, events=events, lane_starts=ends, audits=True).play()


def _bounds(ran: Ran, states: Floats) -> Floats | None:
    memory, shape = ran.memory, ran.memory.start[0].shape
    vectors, rest = np.split(states[0], [shape[0] * shape[1]])
    return memory.blend.regret_bounds(memory.prior, vectors.reshape(shape), rest)
