"""Users' dataframes: into arrays, and back into frames of the same kind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights._core.categories import name_of
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.forecast.engine.values import ABSENT
from multiweights.forecast.running.memory import Clock, are_comparable
from multiweights.forecast.running.rows import Place, Rows
from multiweights.forecast.settings import PROBABILITY_SLACK, Settings
from multiweights.forecast.tables.columns import (
    as_instants,
    as_matrix,
    as_numbers,
    column_kinds,
    factorize,
    new_column,
    nulls,
)
from multiweights.forecast.tables.roles import CALENDAR, Roles, assign_roles
from multiweights.io.tables.columns import find_column

_FEWEST_FIRST, _FEWEST_COUNTED = 10, 20
Frame = nw.DataFrame[Any]


class Table:
    """A user's table, with the role of each column settled."""

    def __init__(
        self, native: Any, settings: Settings, is_first: bool = True, roles: Roles | None = None
    ) -> None:
        self.settings, self._is_first = settings, is_first
        self.frame, self._index = _as_frame(native)
        self._schema = schema = self.frame.schema
        self.roles = roles or assign_roles(column_kinds(self.frame, schema), settings, is_first)

    def __len__(self) -> int:
        return len(self.frame)

    def use_names(self, known: Sequence[str]) -> None:
        """A known expert stays the same one if its column changes only in case or spaces."""
        absent = [name for name in known if name not in self.roles.experts]
        new = self.roles.experts.keys() - known
        names = {found: name for name in absent if (found := find_column(sorted(new), name))}
        experts = {names.get(name, name): own for name, own in self.roles.experts.items()}
        self.roles = replace(self.roles, experts=experts)

    def rows(self) -> Rows:
        """Convert and check the columns. Forecasts out of range are found as they are used."""
        roles, names = self.roles, self.roles.forecast_columns
        # The keys are copied, so that results do not follow later edits of the user's frame.
        has_target = roles.target in self._schema
        self.keys = self.frame[:, roles.keys + [roles.target] * has_target].clone()
        if not has_target:
            self.keys = self._beside_keys({roles.target: np.full(len(self), np.nan)})
        place = _placer(self.keys, roles, names)
        table, positions = self._forecasts(names), {name: j for j, name in enumerate(names)}
        series, series_names = None, [""]
        if roles.series is not None:
            _require(~nulls(self.keys[roles.series]), place, f"has no {roles.series!r}")
            series, distinct = factorize(self.keys[roles.series])
            numbers: dict[str, int] = {}
            codes = [numbers.setdefault(name_of(name), len(numbers)) for name in distinct]
            series_names = list(numbers)
            series = series if len(numbers) == len(codes) else np.array(codes)[series]
        times, cutoffs, clock = self._times(table, place)
        rows = Rows(
            outcomes=self._outcomes(place),
            table=table,
            columns={
                expert: [ABSENT if column is None else positions[column] for column in channels]
                for expert, channels in roles.experts.items()
            },
            n_channels=self.settings.n_channels,
            clock=clock,
            times=times,
            cutoffs=cutoffs,
            series=series,
            series_names=series_names,
            place=place,
        )
        self._check_classes(rows)
        self._check_counters(rows, names)
        return rows

    def _forecasts(self, names: list[str]) -> Floats:
        if not names:
            return np.empty((len(self), 0))
        # While this lives, pandas copies before any edit of the user's.
        self._viewed = self.frame[:, names]
        return as_matrix(self._viewed)

    def _outcomes(self, place: Place) -> Floats:
        column, settings = self.keys[self.roles.target], self.settings
        if settings.classes:
            codes, distinct = factorize(column.drop_nulls())
            outcomes = np.full(len(column), np.nan)
            outcomes[~nulls(column)] = np.array([*map(settings.class_number, distinct)])[codes]
        else:
            outcomes = as_numbers(column)
        usable = settings.accepts_outcome(outcomes) | np.isnan(outcomes)
        if not usable.all():
            given, need = column[int(np.argmin(usable))], settings.requirement(of_outcome=True)
            _require(usable, place, f"has {column.name} = {given}, which must be {need}")
        return outcomes

    def _times(self, table: Floats, place: Place) -> tuple[Floats | None, Floats | None, Clock]:
        time, cutoff = self.roles.time, self.roles.cutoff
        if time is None:
            self._check_calendar(place)
            return None, None, "integers"
        times, clock = as_instants(self.keys[time])
        _require(np.isfinite(times), place, f"has no {time!r}")
        if cutoff is None:
            return times, None, clock
        cutoffs, cutoff_clock = as_instants(self.keys[cutoff])
        undated = ~np.isfinite(cutoffs)
        if undated.any():  # Such a row may bring an outcome, but no forecast.
            _require(~undated | np.isnan(table).all(axis=1), place, f"has no {cutoff!r}")
            cutoffs = np.where(undated, np.nan, cutoffs)
        if not are_comparable(clock, cutoff_clock) and not undated.all():
            raise InputError(f"{time!r} holds {clock}, but {cutoff!r} holds {cutoff_clock}")
        _require(~(times <= cutoffs), place, f"has a {time!r} that is not after its {cutoff!r}")
        return times, cutoffs, clock

    def _check_calendar(self, place: Place) -> None:
        """Rows are taken as they stand, so fields such as year and month must not run backwards."""
        found = (find_column(self._schema, field) for field in CALENDAR)
        names = [name for name in found if name and self._schema[name].is_numeric()]
        if names and not self.settings.row_order:
            order = np.lexsort([as_numbers(self.frame[name]) for name in reversed(names)])
            _require(
                order == np.arange(len(order)),
                place,
                f"is out of order by {listing(names)}; name a time column (--time), or take the "
                "rows as they stand with row_order (--row-order)",
            )

    def _check_classes(self, rows: Rows) -> None:
        for expert, columns in rows.columns.items() if self.settings.classes else ():
            chances = rows.table[:, columns]
            is_absent = np.isnan(chances).all(axis=1)
            sound = is_absent | (abs(chances.sum(axis=1) - 1) <= PROBABILITY_SLACK)
            _require(sound, rows.place, f"has probabilities for {expert!r} that do not sum to 1")

    def _check_counters(self, rows: Rows, names: list[str]) -> None:
        """Refuse to blend whole numbers that run as an id or a year does, unlike the outcomes."""
        # The nightly job must not stop because a known expert climbs for a few rows.
        fewest = _FEWEST_FIRST if self._is_first else _FEWEST_COUNTED
        if self.settings.experts is not None or len(rows) < fewest:
            return
        head, outcomes = rows.table[:_FEWEST_COUNTED], rows.outcomes[:_FEWEST_COUNTED, None]
        whole = np.flatnonzero(((head == np.round(head)) & (abs(head) < 2**53)).all(axis=0))
        if not len(whole):
            return
        x, steps = head[:, whole], np.diff(head[:, whole], axis=0)
        with np.errstate(invalid="ignore", over="ignore"):
            changes = np.diff(outcomes[:, 0])
            follows = abs(np.median(changes) - steps[0]) < 0.25
        counts = (abs(steps[0]) == 1) & (steps == steps[0]).all(axis=0) & ~follows
        runs = (abs(np.sign(steps).mean(axis=0)) == 1) & (abs(np.sign(changes).mean()) < 0.6)
        years = (abs(x - 2000) <= 100).all(axis=0) & (abs(steps) <= 1).all(axis=0)
        is_far = np.mean(4 * abs(x - outcomes) > abs(x), axis=0) > 0.75
        for column in whole[counts | ((runs | years) & is_far & self._is_first)]:
            raise InputError(
                f"the column {names[column]!r} counts rows or years, like an id; make it the "
                "time (--time), or name the experts (--experts)"
            )

    def new_frame(self, columns: Mapping[str, Any]) -> Any:
        """A frame of the user's kind."""
        backend = self.keys.implementation
        made = {name: new_column(name, values, backend) for name, values in columns.items()}
        return nw.from_dict(made).to_native()

    def matrix_frame(self, matrix: Floats, names: Sequence[str]) -> Any:
        """A frame of the user's kind with the table's rows."""
        backend = self.keys.implementation
        if not backend.is_pandas_like():
            return self.new_frame(dict(zip(names, matrix.T, strict=True)))
        return self._indexed(nw.from_numpy(matrix, schema=list(names), backend=backend))

    def keys_with(self, columns: Mapping[str, Floats]) -> Any:
        """The table's keys and target, followed by new columns."""
        taken = self.keys.columns
        unique = {name + "_" * (name in taken): values for name, values in columns.items()}
        return self._indexed(self._beside_keys(unique))

    def _beside_keys(self, columns: Mapping[str, Floats]) -> Frame:
        backend = self.keys.implementation
        added = {name: new_column(name, values, backend) for name, values in columns.items()}
        return nw.from_dict(self.keys.to_dict() | added)

    def _indexed(self, frame: Frame) -> Any:
        """The native frame, with the table's index if it had one."""
        native = frame.to_native()
        if self._index is None:
            return native
        native = native.drop(columns=[n for n in self._index.names if n in native.columns])
        return native.set_axis(self._index)


def _as_frame(native: Any) -> tuple[Frame, Any]:
    """Wrap a table. A pandas index that has a name, or holds times, becomes columns too."""
    index = None
    if nw.dependencies.is_pandas_dataframe(native):
        index, given = native.index, native.columns.tolist()
        names = [str(name) for name in given]
        if len(set(names)) < len(names):
            raise InputError(f"two columns are named {max(names, key=names.count)!r}")
        if names != given:
            native = native.set_axis(names, axis=1)
        levels = [name for name in index.names if name is not None and name not in names]
        if levels:
            native = native.reset_index(levels)
        elif index.inferred_type in ("datetime64", "period", "date") and "time" not in names:
            native, index = native.rename_axis("time").reset_index(), index.rename("time")
    elif isinstance(native, Mapping):
        import polars as pl

        try:
            native = pl.DataFrame(dict(native), strict=False)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"the columns do not make a table: {error}") from None
    elif nw.dependencies.is_polars_lazyframe(native):
        native = native.collect()
    try:
        return nw.from_native(native, eager_only=True), index
    except TypeError:
        kind = type(native).__name__
        raise InputError(f"the table must be a pandas, polars or Arrow one, not {kind}") from None
    except nw.exceptions.DuplicateError as error:
        raise InputError(" ".join(str(error).split())) from None


def _placer(keys: Frame, roles: Roles, names: Sequence[str]) -> Place:
    def place(row: int, column: int | None) -> str:
        known = ", ".join(f"{name} {keys[name][row]}" for name in roles.keys)
        cell = "" if column is None else f", column {names[column]!r}"
        return f"row {row + 1}" + f" ({known})" * bool(known) + cell

    return place


def _require(holds: Bools, place: Place, otherwise: str) -> None:
    if not holds.all():
        raise InputError(f"{place(int(np.argmin(holds)), None)} {otherwise}")
