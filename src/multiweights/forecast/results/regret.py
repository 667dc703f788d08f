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
    if _prompt_events(ran) is None:
        return "outcomes came with a delay"
    if not memory.blend.explained_experts_may_sleep and (was_clipped or was_absent):
        return f"the best expert was sometimes {'clipped' if was_clipped else 'absent'}"
    return None


def _prompt_events(ran: Ran) -> Ints | None:
    """One lane's events, ending with its last outcome; None unless each came at once."""
    order, known = ran.batch.order, ~np.isnan(ran.batch.outcomes[ran.batch.order])
    events = np.column_stack([4 * order + ISSUE, 4 * order + LEARN])
    events = events[np.column_stack([np.ones_like(known), known])]
    played = ran.tape.events[1 : ran.tape.lane_starts[-1]]
    return events if np.array_equal(played, events[: len(events) - known[-1]]) else None


def bounds_along(ran: Ran, stops: Ints) -> Iterator[Floats | None]:
    """Each expert's bound, sorted by name, after each of the given numbers of rows."""
    events, tape = _prompt_events(ran), ran.tape
    assert events is not None
    memory, shape = tape.memory, tape.memory.start[0].shape
    cuts = np.append(np.flatnonzero(events & 3 == ISSUE), len(events))[np.append(0, stops)]
    weights = np.empty((len(tape.records), len(memory.experts)))
    for start, stop in pairwise(cuts):
        part = replace(
            tape, memory=memory, events=events[start:stop], lane_starts=np.array([0, stop - start])
        )
        memory = replace(memory, states=part.play(weights))
        vectors, rest = np.split(memory.states[0], [shape[0] * shape[1]])
        yield memory.blend.regret_bounds(memory.prior, vectors.reshape(shape), rest)
