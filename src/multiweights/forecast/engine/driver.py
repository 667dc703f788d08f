"""The compiled loop that issues forecasts and learns from outcomes, in the order of its events.

Tables and live calls both run through it, so they give the same numbers.
"""

import math
from functools import cache

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, Matrix, OutMatrix, Vector
from multiweights._core.extremes import greater, lesser
from multiweights._core.hints import opaque, prefer_narrow_vectors, prefetch
from multiweights._core.jit import Kernel, jitable, kernel
from multiweights._core.vectors import copy
from multiweights.forecast.engine.blend import Blend, Row, Steps
from multiweights.forecast.engine.values import Values, read_value
from multiweights.forecast.settings import LARGEST_VALUE, Settings

# An event is `4 * number + kind`. The number is a lane for SWITCH, and a row for the others.
# CHECK only refuses forecasts that ISSUE would refuse.
ISSUE, LEARN, SWITCH, CHECK = range(4)

# The layout: these entries, then the offsets of the values.
_EXPERTS, _CHANNELS, _BLENDS, _STRIDE, _ROWS, _MEMO, _GRADIENT, _AUDITS, _OFFSETS = range(9)
# Rows of the work matrix, and then the entries of its first row.
_NUMBERS, _LEVELS, _PRIOR, _VALUES, _AWAKE, _WEIGHTS, _LOSSES, _SPARE = range(8)
_LANE, _LOWEST, _HIGHEST, _LOSS_LIMIT = range(4)
_LEAST_WIDTH = 8
_AHEAD = 8  # Events.
_LINE = 8  # Values in a line of the cache.

NO_WEIGHTS, NO_POOL = np.empty((0, 0)), np.empty((1, 0))


def layout_of(
    settings: Settings, blend: Blend, n_rows: int, values: Values, audits: bool = False
) -> Ints:
    """Describe the shapes to the loop. ``n_rows`` counts the state's rows of experts."""
    n_channels, n_experts = values.offsets.shape
    shapes = [n_experts, n_channels, len(settings.levels), values.stride, n_rows, blend.memo_size]
    return np.concatenate([[*shapes, settings.gradient, audits], values.offsets.ravel()])


def new_work(settings: Settings, blend: Blend, prior: Floats) -> Floats:
    """One thread's scratch, with the numbers that the loop needs."""
    levels = settings.levels
    work = np.zeros((_SPARE + blend.n_spare, max(len(prior), len(levels), _LEAST_WIDTH)))
    work[_NUMBERS, [_LOWEST, _HIGHEST]] = settings.forecast_range
    work[_NUMBERS, _LOSS_LIMIT] = blend.loss_limit(prior)
    work[_LEVELS, : len(levels)] = levels
    work[_PRIOR, : len(prior)] = prior
    return work


def record_width(settings: Settings, blend: Blend) -> int:
    """A row's record holds its forecasts, their memos, and last the row of the pool to use."""
    return settings.n_channels * (1 + blend.memo_size) + blend.pools


@jitable
def _gather(flat: Floats, start: int, offsets: Ints, work: Floats) -> tuple[bool, bool]:
    """Load one channel of a row. Return whether all are acceptable, and whether any is there."""
    values, awake, lowest = work[_VALUES], work[_AWAKE], work[_NUMBERS, _LOWEST]
    highest, acceptable, anyone = work[_NUMBERS, _HIGHEST], True, False
    for i in range(len(offsets)):
        values[i] = read_value(flat, start, offsets[i])
    for i in range(len(offsets)):  # Apart, so that it vectorises.
        value = values[i]
        present = not math.isnan(value)
        acceptable &= not ((value < lowest) | (value > highest))
        anyone |= present
        awake[i] = 1.0 if present else 0.0
        values[i] = lesser(greater(value if present else 0.0, -LARGEST_VALUE), LARGEST_VALUE)
    return acceptable, anyone


@cache
def driver(steps: Steps) -> Kernel[..., int]:
    """Compile the loop for a blend."""
    forecast, learn, view = steps

    @kernel
    def drive(
        states: OutMatrix,
        layout: Indices,
        work: OutMatrix,
        flat: Vector,
        outcomes: Vector,
        pool: Matrix,
        events: Indices,
        n_events: int,
        records: OutMatrix,
        weights: OutMatrix,
    ) -> int:
        """Run events, and return how many were done, which falls short at a refused one.

        ``states`` has a row for each lane and blend. Weights are kept only if there is room.
        """
        prefer_narrow_vectors()
        states, layout, work, records, weights = view((states, layout, work, records, weights))
        flat, outcomes, pool, events = view((flat, outcomes, pool, events))
        n, n_channels, n_blends = layout[_EXPERTS], layout[_CHANNELS], layout[_BLENDS]
        by_class, memo_size = n_channels > n_blends, layout[_MEMO]
        stride, n_rows, loss_limit = layout[_STRIDE], layout[_ROWS], work[_NUMBERS, _LOSS_LIMIT]
        gradient, audits, following = layout[_GRADIENT] != 0, layout[_AUDITS] != 0, 0
        while following < n_events:
            position, following = following, following + 1
            number, kind = events[position] >> 2, events[position] & 3
            if kind == SWITCH:
                work[_NUMBERS, _LANE] = number
                continue
            if kind == ISSUE and position + _AHEAD < n_events:
                ahead = events[position + _AHEAD] >> 2
                if ahead > number + _AHEAD:  # A series' rows are scattered through the table.
                    for offset in layout[_OFFSETS:]:
                        prefetch(flat, ahead * stride + offset)
                    prefetch(outcomes, ahead)
                    prefetch(records, ahead * records.shape[1])
                elif stride == 1:  # Too many columns for the processor to foresee: take turns.
                    for k in range(_OFFSETS + number % _LINE, len(layout), _LINE):
                        prefetch(flat, number + 2 * _LINE + layout[k])
            learns = kind == LEARN
            # An outcome that follows its forecast at once is learned in the same turn.
            if kind == ISSUE and n_channels == 1 and following < n_events:
                learns = events[following] == 4 * number + LEARN
                following += learns
            record, first, last = records[number], 0, n_channels
            outcome = outcomes[number] if learns else 0.0
            if learns and by_class:  # Only the chance of the class that came matters.
                first, last, outcome = int(outcome), int(outcome) + 1, 1.0
            for counted in range(first, last):
                channel = opaque(counted)
                offsets = layout[_OFFSETS + channel * n : _OFFSETS + (channel + 1) * n]
                acceptable, anyone = _gather(flat, number * stride, offsets, work)
                if not acceptable:
                    return position
                if kind == ISSUE:
                    record[channel] = math.nan
                if kind == CHECK or not anyone:
                    continue
                blend, memo = 0 if by_class else channel, n_channels + channel * memo_size
                state = states[int(work[_NUMBERS, _LANE]) * n_blends + blend]
                entry = int(record[len(record) - 1]) if kind == ISSUE and pool.shape[1] else 0
                row = Row(
                    work[_VALUES][:n],
                    work[_AWAKE][:n],
                    work[_PRIOR][:n],
                    work[_WEIGHTS][:n],
                    work[_LOSSES][:n],
                    work[_SPARE:],
                    record[memo : memo + memo_size],
                    pool[entry][2 * n * blend :],
                    work[_LEVELS, blend],
                    n_rows,
                    gradient,
                    loss_limit,
                    len(weights) > 0,
                    audits,
                )
                blended = forecast(state, row, kind == ISSUE)
                if kind == ISSUE:
                    record[channel] = blended
                    if row.explains:
                        copy(row.weights, weights[number][blend * n : (blend + 1) * n])
                if learns and not learn(state, row, blended, outcome):
                    return following - 1
        return n_events

    return drive


def uncrossed(quantiles: Floats) -> Floats:
    """Sort each row's quantiles in place, which never raises their total pinball loss."""
    ordered = np.sort(quantiles, axis=-1)
    quantiles[~np.isnan(quantiles)] = ordered[~np.isnan(ordered)]
    return quantiles
