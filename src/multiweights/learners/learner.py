"""A rule and its state, played one round or many at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools, Floats
from multiweights._core.chunks import paced
from multiweights._core.errors import InputError
from multiweights._core.validation import (
    as_count,
    as_distribution,
    as_floats,
    as_generator,
    as_mask,
    as_vector,
    place,
)
from multiweights.io.atomic import FilePath
from multiweights.io.saved import Contents, Saveable, Saved, loading
from multiweights.learners import engine, exponential
from multiweights.learners.constraints import (
    SLACK,
    Limit,
    UsersConstraint,
    as_constraint,
)
from multiweights.learners.rule import LARGEST_LOSS, Rule, State, as_rule, make_rule
from multiweights.learners.sampling import draw_one
from multiweights.learners.stored import describe_constraint, rebuild_constraint

MOST_EXPERTS = 100_000_000

_FLOAT = np.dtype(np.float64)
_NO_MASKS, _NOTHING = np.empty(0, np.bool_), np.empty(0)


class Learner(Saveable):
    """Play a rule online: read ``weights``, then ``update`` with the round's losses.

    Its memory does not grow with the rounds, and a refused update leaves it unchanged.

    Parameters
    ----------
    rule
        A rule such as ``Hedge(0.5)``, or its name.
    n_experts
        May be left out if there is a prior.
    prior
        Non-negative starting weights; uniform by default.
    constraint
        ``Capped``, ``Floor``, ``Polytope``, or a function that returns a distribution's KL
        projection. The prior is projected too. For Hedge at a fixed rate and the linear update.
    gains
        Whether ``update`` is given gains, which are negated losses.
    seed
        Seeds ``sample``.

    Examples
    --------
    >>> import multiweights as mw
    >>> learner = mw.Learner(mw.Hedge(learning_rate=0.5), n_experts=3)
    >>> learner.update([0.0, 1.0, 1.0])
    >>> learner.weights.round(3)
    array([0.452, 0.274, 0.274])
    >>> learner.regret <= learner.regret_bound
    True
    """

    _kind = "learner"

    def __init__(
        self,
        rule: Rule | str,
        n_experts: int | None = None,
        *,
        prior: ArrayLike | None = None,
        constraint: UsersConstraint = None,
        gains: bool = False,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        self.rule, self.constraint = as_rule(rule), as_constraint(constraint)
        if n_experts is None and prior is not None:
            n_experts = len(as_floats(prior, "prior", 1))
        self.n_experts = n = as_count(n_experts, "n_experts", at_most=MOST_EXPERTS)
        start = np.full(n, 1 / n) if prior is None else as_distribution(prior, "prior", n)
        if self.constraint is not None:
            if not getattr(self.rule, "projectable", False):
                raise InputError(
                    f"{self.rule} takes no constraint; use Hedge at a fixed rate or LinearWeights"
                )
            start = self.constraint.project(start)
        state = self.rule.start(start)
        if self.constraint is not None:
            state.scalars[exponential.PROJECTED] = 1.0
        self._book = np.vstack([start, np.zeros((engine.BOOK_ROWS - 1, n)), state.vectors])
        self._tally = np.concatenate([np.zeros(engine.TALLY_SIZE), state.scalars])
        self._tally[engine.SIGN] = -1.0 if gains else 1.0
        self._tally[engine.LOSS_LIMIT] = self.rule.loss_limit(state)
        self._tally[engine.TAKES_INFINITY] = self.constraint is None
        if isinstance(self.constraint, Limit):
            self._tally[[engine.LIMIT, engine.SIDE]] = self.constraint.limit, self.constraint.side
        self._generator = as_generator(seed)
        self._bind()
        self._reweigh()

    def _bind(self) -> None:
        limited = isinstance(self.constraint, Limit)
        self._play = engine.player(type(self.rule), limited)
        self._projects_in_python = self.constraint is not None and not limited
        self._weights: Floats = self._book[engine.WEIGHTS]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_play"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._book, self._tally = self._book.copy(), self._tally.copy()
        self._bind()

    def __repr__(self) -> str:
        return f"Learner({self.rule}, n_experts={self.n_experts}, rounds={self.rounds})"

    @property
    def weights(self) -> Floats:
        """The distribution for the next round, with every expert awake."""
        return self._weights.copy()

    def weights_among(self, awake: ArrayLike) -> Floats:
        """The distribution for the next round, when only the experts marked True are awake."""
        book, mask = self._book.copy(), self._as_awake(awake, (self.n_experts,))
        self._play(book, self._tally.copy(), _NOTHING, mask, _NOTHING, 0)
        return np.array(book[engine.WEIGHTS])

    def sample(self, awake: ArrayLike | None = None) -> int:
        """Draw an expert from the weights. Bounds concern the expected loss of the draw."""
        weights = self._weights if awake is None else self.weights_among(awake)
        return draw_one(weights, self._generator.random())

    def update(self, losses: ArrayLike, awake: ArrayLike | None = None) -> None:
        """Learn from one round's losses. Those of experts that are not ``awake`` are ignored."""
        # The compiled loop checks no types, so only a plain float64 vector goes straight to it.
        if not (type(losses) is np.ndarray and losses.dtype is _FLOAT and losses.strides == (8,)):
            losses = as_floats(losses, "losses", 1, finite=False)
        if len(losses) != self.n_experts:
            as_vector(losses, "losses", self.n_experts, finite=False)  # Raises the usual error.
        mask = _NO_MASKS if awake is None else self._as_awake(awake, (self.n_experts,))
        if self._projects_in_python:
            self._advance(losses, None)
        elif not self._play(self._book, self._tally, losses, mask, _NOTHING, 1):
            self._reweigh()
            self._refuse(losses, None if awake is None else mask, ())

    def update_many(self, losses: ArrayLike, awake: ArrayLike | None = None) -> Floats:
        """Learn from a (T, n) array of losses, and return the (T, n) weights that were played."""
        table = as_floats(losses, "losses", 2, finite=False)
        if table.shape[1] != self.n_experts:
            raise InputError(f"losses has {table.shape[1]} columns for {self.n_experts} experts")
        return self._advance(table, awake)

    def _advance(self, losses: Floats, awake: ArrayLike | None) -> Floats:
        """Play one row of losses or a table of them, wholly or not at all."""
        masks = None if awake is None else self._as_awake(awake, losses.shape)
        n, history = self.n_experts, np.empty(losses.shape)
        given, out = losses.ravel(), history.ravel()
        mask = _NO_MASKS if masks is None else masks.ravel()
        n_rounds = losses.size // n
        singly = ((t, t + 1) for t in range(n_rounds))
        with self._all_or_nothing():
            for start, stop in singly if self._projects_in_python else paced(n_rounds, n):
                part = slice(start * n, stop * n)
                reached = start + self._play(
                    self._book, self._tally, given[part], mask[part], out[part], stop - start
                )
                if reached < stop:
                    row = (reached,) * (losses.ndim - 1)
                    self._refuse(losses[row], None if masks is None else masks[row], row)
                if self._projects_in_python:
                    self._project()
        return history

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        book, tally = self._book.copy(), self._tally.copy()
        try:
            yield
        except BaseException:
            self._book[:], self._tally[:] = book, tally
            raise

    def _project(self) -> None:
        assert self.constraint is not None
        exponential.restart_from(self.state, self.constraint.project_logs(self.log_weights))
        self._reweigh()

    def _reweigh(self) -> None:
        self._play(self._book, self._tally, _NOTHING, _NO_MASKS, _NOTHING, 0)

    def _as_awake(self, awake: ArrayLike, shape: tuple[int, ...]) -> Bools:
        if self.constraint is not None:
            raise InputError("a learner with a constraint cannot have sleeping experts")
        mask = as_mask(awake, "awake", shape)
        if mask.ndim == 1 and not np.count_nonzero(mask):
            raise InputError("awake has nobody awake")
        if mask.ndim == 2 and not (anyone := mask.any(axis=1)).all():
            raise InputError(f"awake[{np.argmin(anyone)}] has nobody awake")
        return mask

    def _refuse(self, given: Floats, awake: Bools | None, row: tuple[int, ...]) -> NoReturn:
        sign, limit = self._tally[[engine.SIGN, engine.LOSS_LIMIT]]
        name, losses = "losses" if sign > 0 else "gains", sign * given
        outside = ~((losses > -LARGEST_LOSS) & (losses < limit)) & (awake is None or awake)
        unusable = outside & (losses != np.inf)
        expert = np.argmax(unusable if unusable.any() else outside)
        if unusable.any():
            low, high = sorted([-sign * LARGEST_LOSS, sign * limit])
            need = f"a number strictly between {low:g} and {high:g} for this rule"
        else:
            need = (
                "finite: this observation is impossible for every expert that has weight, or the "
                "rule, its constraint or a sleeping expert allows no infinite loss"
            )
        raise InputError(f"{place(name, (*row, expert))} is {given[expert]}, but must be {need}")

    @property
    def state(self) -> State:
        """A view of the rule's own arrays, for those who write rules. Do not write to it."""
        book, scalars = self._book, self._tally[engine.TALLY_SIZE :]
        return State(book[engine.PRIOR], book[engine.BOOK_ROWS :], scalars)

    @property
    def rounds(self) -> int:
        """The number of rounds played."""
        return int(self._tally[engine.ROUNDS])

    @property
    def prior(self) -> Floats:
        """The starting distribution, after any projection."""
        return self.state.prior.copy()

    @property
    def loss(self) -> float:
        """The total of ``weights @ losses``, or of the mixture's log loss for Bayes."""
        return float(self._tally[engine.PAID] + self._tally[engine.PAID_CARRY])

    @property
    def regrets(self) -> Floats:
        """The regret to each expert, over the rounds in which it was awake."""
        regrets = self._book[engine.REGRET] + self._book[engine.REGRET_CARRY]
        # Where an expert's loss and ours were both infinite, we did no worse.
        return np.where(np.isnan(regrets), -np.inf, regrets)

    @property
    def regret_bounds(self) -> Floats | None:
        """The bound on each of ``regrets``, or None if none holds."""
        bound = self.rule.bound(self.state)
        if bound is None or self.constraint is not None:
            return None
        return bound.per_expert(self.state.prior)

    @property
    def comparator(self) -> Floats:
        """The best expert as a distribution; under a cap or floor, the best allowed one."""
        regrets = self.regrets
        best = None if self.constraint is None else self.constraint.best(regrets)
        return np.eye(1, self.n_experts, int(np.argmax(regrets)))[0] if best is None else best

    @property
    def regret(self) -> float:
        """The regret to ``comparator``."""
        return self.regret_against(self.comparator)

    @property
    def regret_bound(self) -> float | None:
        """The bound on ``regret`` for the losses seen, or None if no finite bound holds."""
        return self.regret_bound_against(self.comparator)

    def regret_against(self, comparator: ArrayLike) -> float:
        """The regret to playing one fixed distribution throughout."""
        shares = as_distribution(comparator, "comparator", self.n_experts)
        return float(shares[shares > 0] @ self.regrets[shares > 0])

    def regret_bound_against(self, comparator: ArrayLike) -> float | None:
        """The bound on ``regret_against``; None if none holds, or the constraint forbids it."""
        shares = as_distribution(comparator, "comparator", self.n_experts)
        bound = self.rule.bound(self.state)
        if bound is None or (self.constraint and self.constraint.violation(shares) > SLACK):
            return None
        value = bound.against(shares, self.state.prior)
        return max(0.0, value) if math.isfinite(value) else None

    @property
    def log_weights(self) -> Floats:
        """Log-weights, the largest being 0, which never underflow. For exponential rules."""
        logs = self._exponential("log_weights").log_weights(self.state)
        return logs - float(logs.max())

    @property
    def mix_loss(self) -> float:
        """The total of ``-log(weights @ exp(-rate * losses)) / rate``. For Hedge and its kin."""
        self._exponential("mix_loss", mixes=True)
        return float(self.state.scalars[exponential.MIX])

    @property
    def mixability_gap(self) -> float:
        """``loss - mix_loss``, summed without cancellation. For Hedge and its kin."""
        self._exponential("mixability_gap", mixes=True)
        return float(self.state.scalars[exponential.GAP])

    def _exponential(self, wanted: str, mixes: bool = False) -> exponential.Exponential:
        rule = self.rule
        if not isinstance(rule, exponential.Exponential) or (mixes and not rule.records_mix_loss):
            raise AttributeError(f"the rule {rule.name!r} has no {wanted}")
        return rule

    @classmethod
    def load(cls, path: FilePath, projection: UsersConstraint = None) -> Self:
        """Read a saved learner. Code is never stored, so pass your own ``projection`` again."""
        with loading(path, cls._kind, cls._version) as file:
            return cls._rebuild(file, projection)

    def _contents(self) -> Contents:
        settings = {
            "rule": self.rule.name,
            "rule_settings": self.rule.settings,
            "constraint": describe_constraint(self.constraint),
            "generator": self._generator.bit_generator.state,
        }
        return settings, {"book": self._book, "tally": self._tally}

    @classmethod
    def _rebuild(cls, file: Saved, projection: UsersConstraint = None) -> Self:
        learner = cls.__new__(cls)
        Learner.__init__(
            learner,
            make_rule(file.settings["rule"], file.settings["rule_settings"]),
            prior=file.array("book", np.float64, None, None)[engine.PRIOR],
            constraint=rebuild_constraint(file.settings["constraint"], projection),
        )
        learner._book[:] = file.array("book", np.float64, *learner._book.shape)
        learner._tally[:] = file.array("tally", np.float64, *learner._tally.shape)
        learner._generator.bit_generator.state = file.settings["generator"]
        as_distribution(learner._weights, "weights", learner.n_experts)
        as_count(learner.rounds, "rounds", at_least=0)
        return learner
