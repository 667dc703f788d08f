"""Combining from files to files, as the command line does."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.extras import require_extra
from multiweights._core.text import table_lines
from multiweights.forecast.combiner import Combiner, combine
from multiweights.forecast.results.summary import Summary
from multiweights.forecast.tables.roles import SERIES_NAMES
from multiweights.io.atomic import new_folder
from multiweights.io.tables.format import TableFormat
from multiweights.io.tables.reader import read_table
from multiweights.io.tables.writer import write_table
from multiweights.learners.rule import Rule, make_rule
from multiweights.report.printout import Printout

_OPEN_ROWS_SHOWN = 12


def rule_from_flags(name: str | None, **flags: float | None) -> Rule | str | None:
    given = {setting: value for setting, value in flags.items() if value is not None}
    if given and name in (None, "default"):
        raise InputError(f"the default rule has no {next(iter(given))}; choose one with --rule")
    return make_rule(str(name), given) if given else name


def _printout(summary: Summary, open_rows: pl.DataFrame, notes: Sequence[str] = ()) -> Printout:
    """``open_rows`` have a forecast and no outcome yet."""
    lines, shown = [*summary.lines, *notes], open_rows.tail(_OPEN_ROWS_SHOWN)
    if len(shown):
        title = "Forecasts" if len(shown) == len(open_rows) else f"The last {len(shown)} forecasts"
        lines += ["", f"{title} that await an outcome:", *table_lines(shown.columns, shown.rows())]
    texts = open_rows.with_columns(pl.selectors.temporal().dt.to_string("iso:strict"))
    return Printout(lines, summary.as_dict() | {"open_rows": texts.to_dicts()})


@dataclass(frozen=True)
class Job:
    source: Path
    table_format: TableFormat | None
    options: dict[str, Any]
    output: Path | None
    weights: Path | None
    report: Path | None
    state: Path | None
    scheduler: str | None

    @contextmanager
    def running(self, busy: AbstractContextManager[Any]) -> Iterator[Printout]:
        """Work while ``busy``, and yield what to print. The state is saved last of all."""
        if self.report is not None:
            require_extra("plot")
        opened = (
            nullcontext(Combiner(**self.options))
            if self.state is None
            else Combiner.open(self.state, **self.options)
        )
        with opened as combiner:
            with busy:
                done = self._run(combiner) if self.scheduler is None else self._run_on_dask()
            yield done

    def _run(self, combiner: Combiner) -> Printout:
        settings = combiner.settings
        labels = [settings.series] if settings.series else list(SERIES_NAMES)
        labels += [settings.target] * bool(settings.classes)
        # Once there is a state, a table may bring forecasts without a column of outcomes.
        needs = [settings.time if self.state and settings.time else settings.target]
        table = read_table(self.source, needs=needs, labels=labels, table_format=self.table_format)
        result = combiner.update(table, audit=True)
        if self.state is not None and result.roles.time is None:
            raise InputError("a state needs a time column, to tell old rows from new")
        summary, keys, notes = result.summary, result.table.select(result.roles.keys), []
        if self.report is not None and self.report.is_file() and result.is_repeat:
            notes.append(f"Nothing is new, so {self.report} is left as it was.")
        elif self.report is not None:
            result.report(self.report)
        if self.weights is not None:
            self._write(pl.concat([keys, result.weights], how="horizontal"), keys, self.weights)
        if self.output is not None:
            self._write(result.table, keys, self.output)
        open_rows = result.table.filter(result.is_open).drop(result.roles.target)
        return _printout(summary, open_rows, notes)

    def _write(self, table: pl.DataFrame, keys: pl.DataFrame, path: Path) -> None:
        """A state cannot give old rows' numbers again, so keep those that the file already has."""
        if self.state is not None and path.is_file():
            # A file that is not an earlier output has nothing to keep.
            with suppress(InputError, pl.exceptions.PolarsError):
                labels = keys.select(pl.selectors.string()).columns
                old = read_table(path, needs=keys.columns, labels=labels).cast(dict(keys.schema))  # type: ignore[arg-type]
                old = keys.join(
                    old, on=keys.columns, how="left", validate="m:1", maintain_order="left"
                )
                numbers = table.drop(keys.columns).select(pl.selectors.float()).columns
                shared = [name for name in numbers if name in old.columns]
                table = table.with_columns(
                    table[n].fill_null(old[n].cast(table[n].dtype)) for n in shared
                )
        write_table(table, path)

    def _run_on_dask(self) -> Printout:
        if self.state or self.report:
            raise InputError("--scheduler runs a backtest, and takes no --state or --report")
        folders = [path for path in (self.output, self.weights) if path is not None]
        for folder in folders:
            if folder.exists():
                raise InputError(f"{folder} exists; name a new folder for the Parquet files")
        result: Any = combine(self.source.resolve(), scheduler=self.scheduler, **self.options)
        with closing(result):
            for frame, path in ((result.table, self.output), (result.weights, self.weights)):
                if path is not None:
                    with new_folder(path) as draft:
                        frame.to_parquet(draft, write_index=False)
        return _printout(result.summary, pl.DataFrame())
