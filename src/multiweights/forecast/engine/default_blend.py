"""The default blend: BOA over a few members that remember for different lengths of time.

The outer BOA judges the forecasts that members really issued, so under a delay it favours those
that cope with the delay. In a panel, two more members come from the pool of all series.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.hints import opaque
from multiweights._core.jit import jitable
from multiweights._core.spans import spans
from multiweights._core.vectors import dot, fill
from multiweights._core.views import as_matrix
from multiweights.forecast.engine.blend import (
    Blend,
    Row,
    Steps,
    charger,
    rounding_noise,
    within_limit,
)
from multiweights.forecast.engine.guard import GUARD_SIZE, note_outcome, window
from multiweights.forecast.engine.pool import N_POOLED, pooled_weights
from multiweights.forecast.losses import LOG, Loss
from multiweights.learners.rule import Round, State, weigher
from multiweights.learners.rules.boa import BOA
from multiweights.learners.rules.mlpoly import MLPoly

# Member 0 is BOA, which carries the regret bound. The others are ML-Poly: one with a long memory,
# one that follows the best blend of late, and one that follows the best expert of late.
_POLY_DISCOUNTS = (0.999, 0.95, 0.6)
_ON_GRADIENTS = (True, True, True, False)
# Whether a member learns from the forecast that it issued, or from what it would say by now.
_AS_ISSUED = (False, True, False, True)
_N_OWN = len(_ON_GRADIENTS)

# The memo holds the guard's window, then each member's forecast.
WINDOW_LOW, WINDOW_HIGH, _ISSUED = range(3)
# Spare rows. Each member's weights follow.
_TRUSTED, _CURRENT, _OUTER_WEIGHTS, _EVERYONE, _MEMBER_WEIGHTS = range(5)

_BOA_START, _POLY_START = BOA().start(np.ones(1)), MLPoly().start(np.ones(1))
_BOA_ROWS, _BOA_SCALARS = len(_BOA_START.vectors), len(_BOA_START.scalars)
_POLY_ROWS, _POLY_SCALARS = len(_POLY_START.vectors), len(_POLY_START.scalars)
_MEMBER_SCALARS = _BOA_SCALARS + len(_POLY_DISCOUNTS) * _POLY_SCALARS


@jitable
def _member_state(prior: Floats, vectors: Floats, rest: Floats, member: int) -> State:
    if member == 0:
        return State(prior, vectors[:_BOA_ROWS], rest[:_BOA_SCALARS])
    row = _BOA_ROWS + (member - 1) * _POLY_ROWS
    scalar = _BOA_SCALARS + (member - 1) * _POLY_SCALARS
    return State(prior, vectors[row : row + _POLY_ROWS], rest[scalar : scalar + _POLY_SCALARS])


# After the members' scalars come the guard, then the outer BOA's scalars, prior and rows.
_OUTER = _MEMBER_SCALARS + GUARD_SIZE
_OUTER_PRIOR = _OUTER + _BOA_SCALARS


@jitable
def _unpack(flat: Floats, row: Row) -> tuple[Floats, Floats, Floats, State]:
    n, n_members = len(row.prior), len(row.memo) - _ISSUED
    rest = flat[row.n_rows * n :]
    outer = State(
        rest[_OUTER_PRIOR : _OUTER_PRIOR + n_members],
        as_matrix(rest[_OUTER_PRIOR + n_members :], _BOA_ROWS, n_members),
        rest[_OUTER:_OUTER_PRIOR],
    )
    return as_matrix(flat, row.n_rows, n), rest, rest[_MEMBER_SCALARS:_OUTER], outer


@jitable
def _explain(row: Row, outer_weights: Floats) -> None:
    fill(row.weights, 0.0)
    for member in range(len(outer_weights)):
        for i in range(len(row.weights)):
            row.weights[i] += outer_weights[member] * row.spare[_MEMBER_WEIGHTS + member, i]


@cache
def _steps(loss: Loss) -> Steps:
    charge, guards = charger(loss), loss is not LOG  # Probabilities cannot explode.
    weigh_boa, weigh_poly = weigher(BOA), weigher(MLPoly)
    audit_boa, update_boa = jitable(BOA.audit), jitable(BOA.update)
    update_poly = jitable(MLPoly.update)

    @jitable
    def forecast(flat: Floats, row: Row, issuing: bool) -> float:
        vectors, rest, guard, outer = _unpack(flat, row)
        values, memo, spare, n = row.values, row.memo, row.spare, len(row.values)
        issued, trusted = memo[_ISSUED:], spare[_TRUSTED][:n]
        if issuing:
            memo[WINDOW_LOW], memo[WINDOW_HIGH] = (
                window(guard, values, row.awake, row.losses) if guards else (-math.inf, math.inf)
            )
        low, high = memo[WINDOW_LOW], memo[WINDOW_HIGH]
        for i in range(n):
            trusted[i] = row.awake[i] if (values[i] >= low) & (values[i] <= high) else 0.0
        for counted in range(len(issued) if issuing else _N_OWN):
            member = opaque(counted)
            weights = spare[_MEMBER_WEIGHTS + member][:n]
            if member >= _N_OWN:
                pooled_weights(row.pooled, row.prior, trusted, member - _N_OWN, weights)
            elif member == 0:
                weigh_boa(_member_state(row.prior, vectors, rest, 0), trusted, weights)
            else:
                weigh_poly(_member_state(row.prior, vectors, rest, member), trusted, weights)
            spare[_CURRENT, member] = dot(weights, values)
            if issuing:
                issued[member] = spare[_CURRENT, member]
        everyone, shares = spare[_EVERYONE][: len(issued)], spare[_OUTER_WEIGHTS][: len(issued)]
        fill(everyone, 1.0)
        weigh_boa(outer, everyone, shares)
        if row.explains:
            _explain(row, shares)
        return dot(shares, issued)

    @jitable
    def learn(flat: Floats, row: Row, blended: float, outcome: float) -> bool:
        vectors, rest, guard, outer = _unpack(flat, row)
        spare, n, issued = row.spare, len(row.values), row.memo[_ISSUED:]
        noise = rounding_noise(spare[_MEMBER_WEIGHTS][:n], row.values)
        # Member -1 is the outer BOA. It goes first, so that a refusal changes nothing.
        for counted in range(-1, _N_OWN):
            member = opaque(counted)
            if member < 0:
                state, values, own, gradient = outer, issued, blended, True
                awake, weights = spare[_EVERYONE], spare[_OUTER_WEIGHTS]
            else:
                state, values = _member_state(row.prior, vectors, rest, member), row.values
                own = issued[member] if _AS_ISSUED[member] else spare[_CURRENT, member]
                gradient = _ON_GRADIENTS[member]
                awake, weights = spare[_TRUSTED], spare[_MEMBER_WEIGHTS + member]
            losses = spare[len(spare) - 1][: len(values)]
            paid = charge(values, awake, own, outcome, row.level, gradient, noise, losses)
            if not within_limit(losses, row.loss_limit):
                if member < 0:
                    return False
                continue
            played = Round(weights[: len(values)], losses, 0.0, paid)
            if member > 0:
                update_poly(state, played)
                continue
            if row.audits:
                audit_boa(state, played)
            update_boa(state, played)
        if guards:
            note_outcome(guard, row.values, row.awake, spare[_TRUSTED], outcome, row.losses)
        return True

    return Steps(forecast, learn, spans)


@dataclass(frozen=True)
class DefaultBlend(Blend):
    pools: bool = False

    @property
    def _n_members(self) -> int:
        return _N_OWN + N_POOLED * self.pools

    @property
    def memo_size(self) -> int:  # type: ignore[override]
        return _ISSUED + self._n_members

    @property
    def n_spare(self) -> int:  # type: ignore[override]
        return _MEMBER_WEIGHTS + self._n_members + 1

    def start(self, prior: Floats) -> tuple[Floats, Floats]:
        members = [rule.start(prior) for rule in (BOA(), *map(MLPoly, _POLY_DISCOUNTS))]
        outer = BOA().start(np.full(self._n_members, 1 / self._n_members))
        rest = [member.scalars for member in members] + [np.zeros(GUARD_SIZE)]
        rest += [outer.scalars, outer.prior, outer.vectors.ravel()]
        return np.vstack([member.vectors for member in members]), np.concatenate(rest)

    def steps(self, loss: Loss) -> Steps:
        return _steps(loss)

    def regret_bounds(self, prior: Floats, vectors: Floats, rest: Floats) -> Floats:
        """The outer BOA's regret to member 0, plus that member's regret to each expert."""
        table = rest[_OUTER_PRIOR:].reshape(-1, self._n_members)
        outer = State(table[0], table[1:], rest[_OUTER:_OUTER_PRIOR])
        to_member = float(BOA().bound(outer).per_expert(outer.prior)[0])
        return to_member + BOA().bound(_member_state(prior, vectors, rest, 0)).per_expert(prior)

    @property
    def bounds_cover_sleepers(self) -> bool:
        return False  # The outer bound covers all rows together, and no subset of them.
