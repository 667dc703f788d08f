"""All that commands print. Users' text passes through ``printable`` and is never markup."""

import json
import logging
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from multiweights._core.text import printable
from multiweights.report.printout import Printout

if TYPE_CHECKING:
    from multiweights._core.solving import Callback


def show(printout: Printout, as_json: bool, *hints: str) -> None:
    """Print the lines and any hints, or else the document."""
    if as_json:
        print(json.dumps(_plain(printout.document), allow_nan=False))
    else:
        encoding = sys.stdout.encoding or "utf-8"
        for line in (*printout.lines, *([""] if hints else []), *hints):
            print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def _plain(value: Any) -> Any:
    """Arrays become lists, and numbers that are not finite null."""
    if hasattr(value, "tolist"):
        is_finite = value.dtype.kind != "f" or (abs(value) < math.inf).all()
        return value.tolist() if is_finite and value.dtype.kind != "O" else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [item if type(item) in (str, int) else _plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def complain(problem: object) -> None:
    """Print the one message of a failed command."""
    print(f"multiweights: {printable(problem)}", file=sys.stderr)


@contextmanager
def progress(title: str, line: str = "") -> Iterator["Callback | None"]:
    """Show that work goes on, if standard error is a terminal.

    Yields a solver's callback, which fills ``line`` with the fields of each ``Progress``.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(title) as status:
        yield lambda now: status.update(f"{title}: {line.format(**vars(now))}")


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            print("Compiling for this machine; later runs start faster.", file=sys.stderr)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the first run's wait, once."""
    log, notice = logging.getLogger("multiweights.compile"), _CompileNotice()
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        yield
    finally:
        log.removeHandler(notice)
