"""The compiled loop that plays rounds. Streaming calls it for one round and replay for many."""

import math
from collections.abc import Callable
from functools import cache

from multiweights._core.arrays import Floats, Mask, OutMatrix, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights._core.vectors import add_compensated, copy, fill, smallest
from multiweights.learners.constraints import pin
from multiweights.learners.exponential import LOG, WORK, rebase, refresh_logs
from multiweights.learners.rule import LARGEST_LOSS, Round, Rule, State, view_for, weigher

# Rows of the book, which the rule's own rows follow. LOSSES and AWAKE are scratch.
PRIOR, WEIGHTS, REGRET, REGRET_CARRY, LOSSES, AWAKE, BOOK_ROWS = range(7)
# Entries of the tally, which the rule's own scalars follow. SIGN is -1 for gains. LIMIT and SIDE
# describe a cap or a floor.
ROUNDS, PAID, PAID_CARRY, SIGN, LOSS_LIMIT, TAKES_INFINITY, LIMIT, SIDE, TALLY_SIZE = range(9)

Play = Callable[[Floats, Floats, Floats, Mask, Floats, int], int]


@jitable
def _take(tally: Floats, given: Floats, awake: Floats, losses: Floats) -> tuple[bool, bool]:
    """Copy in a round's losses, with +inf for sleepers.

    Return whether each is usable, and whether each that is awake is finite too.
    """
    sign, limit = tally[SIGN], tally[LOSS_LIMIT]
    usable, finite = True, True
    for i in range(len(losses)):
        loss = sign * given[i]
        asleep, within = awake[i] == 0.0, (loss > -LARGEST_LOSS) & (loss < limit)
        usable &= asleep | within | (loss == math.inf)
        finite &= asleep | within
        losses[i] = math.inf if asleep else loss
    return usable, finite


@jitable
def _record(book: Floats, tally: Floats, played: Round) -> None:
    regrets, carry = book[REGRET], book[REGRET_CARRY]
    for i in range(len(regrets)):
        regrets[i], carry[i] = add_compensated(regrets[i], carry[i], played.paid - played.losses[i])
    paid = played.offset + played.paid
    tally[PAID], tally[PAID_CARRY] = add_compensated(tally[PAID], tally[PAID_CARRY], paid)
    tally[ROUNDS] += 1.0


@jitable
def _pin_weights(state: State, tally: Floats, awake: Floats) -> None:
    refresh_logs(state, awake)
    pin(state.vectors[LOG], tally[LIMIT], tally[SIDE], state.vectors[WORK])
    rebase(state, state.vectors[LOG])


@jitable
def _leave_weights(state: State, tally: Floats, awake: Floats) -> None:
    pass


@cache
def player(rule: type[Rule], limited: bool) -> Play:
    """Compile the loop for a rule, with or without a cap or floor."""
    weigh, pay, shifts = weigher(rule), jitable(rule.pay), rule.shift_invariant
    admits, audit, update = jitable(rule.admits), jitable(rule.audit), jitable(rule.update)
    view = view_for(rule)
    constrain = _pin_weights if limited else _leave_weights

    @kernel
    def play(
        book: OutMatrix,
        tally: OutVector,
        given: Vector,
        masks: Mask,
        history: OutVector,
        n_rounds: int,
    ) -> int:
        """Play rounds from flattened arrays, and leave the weights for the next one in the book.

        Rounds beyond ``masks`` have all awake, and those beyond ``history`` go unrecorded. With
        no rounds it only weighs. Returns the number played, which falls short at a refused round.
        """
        book, tally, given, masks, history = view((book, tally, given, masks, history))
        n = book.shape[1]
        state = State(book[PRIOR], book[BOOK_ROWS:], tally[TALLY_SIZE:])
        weights, losses, awake = book[WEIGHTS], book[LOSSES], book[AWAKE]
        fill(awake, 1.0)
        for t in range(n_rounds + 1):
            start, stop = t * n, (t + 1) * n
            masked = stop <= len(masks)
            if len(masks):
                for i in range(n):
                    awake[i] = masks[start + i] if masked else 1.0
            if t > 0 or masked or n_rounds == 0:
                weigh(state, awake, weights)
            if t == n_rounds:
                break
            usable, finite = _take(tally, given[start:stop], awake, losses)
            if not finite and not (
                usable and tally[TAKES_INFINITY] and admits(state, losses, awake)
            ):
                return t
            offset = smallest(losses) if shifts else 0.0
            for i in range(n):
                losses[i] -= offset
            paid = pay(state, weights, losses)
            if masked:
                if paid == math.inf and smallest(awake) == 0.0:
                    return t
                for i in range(n):
                    losses[i] = losses[i] if awake[i] > 0.0 else paid
            if stop <= len(history):
                copy(weights, history[start:stop])
            played = Round(weights, losses, paid, offset)
            _record(book, tally, played)
            audit(state, played)
            update(state, played)
            constrain(state, tally, awake)
        return n_rounds

    return play.unchecked
