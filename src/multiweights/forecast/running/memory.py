"""All that a combiner knows, as arrays. Its size does not grow with settled history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.forecast.engine.blend import Blend, RuleBlend
from multiweights.forecast.engine.default_blend import DefaultBlend
from multiweights.forecast.engine.driver import record_width
from multiweights.forecast.engine.pool import Pool
from multiweights.forecast.engine.schedule import N_MARKS, NEW_MARKS
from multiweights.forecast.settings import Settings

# The facts of a row. TIME, CUTOFF and OUTCOME are NaN where there is none. LABEL points to a
# live key that is not a time, and is otherwise NO_LABEL.
LANE, TURN, TIME, CUTOFF, OUTCOME, LABEL, N_FACTS = range(7)
NO_LABEL = -1

#: What the times are. Only small whole numbers are "integers", whose differences are horizons:
#: large ones are often packed dates, such as 202412.
Clock = Literal["dates", "dates with a time zone", "integers", "numbers"]
LARGEST_STEP = 100_000
#: A series' name, which is empty outside a panel, and a horizon.
LaneKey = tuple[str, int]


def are_comparable(first: Clock | None, second: Clock | None) -> bool:
    """Whether times of two kinds can be put in one order. None is a kind not yet known."""
    return first == second or not (first and second) or {first, second} == {"integers", "numbers"}


@dataclass(frozen=True)
class Ledger:
    """Rows that were forecast, in order of lane and turn."""

    facts: Floats
    records: Floats

    def __len__(self) -> int:
        return len(self.facts)

    @property
    def lanes(self) -> Ints:
        return self.facts[:, LANE].astype(np.int64)


@dataclass(frozen=True)
class Memory:
    settings: Settings
    is_panel: bool
    by_cutoff: bool
    clock: Clock | None = None
    #: In the order in which the user gave them. The arrays have them sorted by name, so that
    #: the order of columns cannot change even the rounding.
    experts: tuple[str, ...] = ()
    lanes: dict[LaneKey, int] = field(default_factory=dict)
    states: Floats = field(default_factory=lambda: np.empty((0, 0)))
    marks: Floats = field(default_factory=lambda: np.empty((0, N_MARKS)))
    pools: dict[int, Pool] = field(default_factory=dict)
    #: Rows that have not been learned from, and their (rows, channels, experts) forecasts.
    waiting: Ledger = field(
        default_factory=lambda: Ledger(np.empty((0, N_FACTS)), np.empty((0, 0)))
    )
    waiting_values: Floats = field(default_factory=lambda: np.empty((0, 0, 0)))
    #: Each lane's last few learned rows, by which repeats and contradictions are known.
    settled: Ledger = field(
        default_factory=lambda: Ledger(np.empty((0, N_FACTS)), np.empty((0, 0)))
    )
    labels: tuple[Any, ...] = ()

    @classmethod
    def blank(cls, settings: Settings, is_panel: bool, by_cutoff: bool) -> Self:
        memory, no_facts = cls(settings, is_panel, by_cutoff), np.empty((0, N_FACTS))
        return replace(
            memory,
            waiting=Ledger(no_facts, np.empty((0, record_width(settings, memory.blend)))),
            waiting_values=np.empty((0, settings.n_channels, 0)),
            settled=Ledger(no_facts, np.empty((0, settings.n_channels))),
        )

    @cached_property
    def blend(self) -> Blend:
        rule = self.settings.rule
        return DefaultBlend(pools=self.is_panel) if rule is None else RuleBlend(rule)

    @cached_property
    def sorted_experts(self) -> list[str]:
        return sorted(self.experts)

    @cached_property
    def prior(self) -> Floats:
        weights: Floats = np.array(
            [self.settings.prior.get(name, 1.0) for name in self.sorted_experts]
        )
        return weights / float(weights.sum())

    @cached_property
    def start(self) -> tuple[Floats, Floats]:
        return self.blend.start(self.prior)

    @property
    def n_blends(self) -> int:
        return len(self.settings.levels)

    @property
    def n_settled_kept(self) -> int:
        """How many learned rows each lane remembers."""
        return 8 if self.is_panel else 32

    def pool(self, horizon: int) -> Pool:
        return self.pools.get(horizon) or Pool.empty(2 * self.n_blends * len(self.experts))

    def new_states(self, n_lanes: int) -> Floats:
        vectors, rest = self.start
        return np.tile(np.append(vectors, rest), (n_lanes * self.n_blends, 1))

    def with_lanes(self, keys: Sequence[LaneKey]) -> tuple["Memory", Ints]:
        """Add the lanes that are new, and return every key's number."""
        lanes = dict(self.lanes)
        numbers = np.array([lanes.setdefault(key, len(lanes)) for key in keys], np.int64)
        n_new = len(lanes) - len(self.lanes)
        if n_new == 0:
            return self, numbers
        states = self.new_states(n_new)
        if self.lanes:
            states = np.vstack([self.states, states])
        marks = np.vstack([self.marks, np.tile(NEW_MARKS, (n_new, 1))])
        return replace(self, lanes=lanes, states=states, marks=marks), numbers

    def with_experts(self, names: Iterable[str]) -> "Memory":
        """Add the experts that are new, as if they had been absent from every row so far."""
        experts = tuple(dict.fromkeys([*self.experts, *names]))
        if len(experts) == len(self.experts):
            return self
        grown = replace(self, experts=experts)
        n_old, n, n_rows = len(self.experts), len(experts), len(grown.start[0])
        places = {name: i for i, name in enumerate(grown.sorted_experts)}
        kept = np.array([places[name] for name in self.sorted_experts], np.int64)

        def spread(table: Floats, into: Floats, n_groups: int) -> Floats:
            columns = (n * np.arange(n_groups)[:, None] + kept).ravel()
            into[..., columns] = table[..., : n_groups * n_old]
            return into

        states = grown.new_states(len(self.lanes))
        if self.lanes:
            spread(self.states, states, n_rows)[:, n_rows * n :] = self.states[:, n_rows * n_old :]
        n_sums = 2 * self.n_blends
        pools = {
            horizon: replace(
                pool, sums=spread(pool.sums, np.zeros((len(pool.sums), n_sums * n)), n_sums)
            )
            for horizon, pool in self.pools.items()
        }
        values = spread(
            self.waiting_values, np.full((*self.waiting_values.shape[:2], n), np.nan), 1
        )
        return replace(grown, states=states, pools=pools, waiting_values=values)
