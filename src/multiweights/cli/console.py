"""All that commands print. Users' text passes through ``printable`` and is never markup."""

import json
import logging
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from multiweights._core.text import printable


def say(*lines: str) -> None:
    """Print lines of the summary."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def say_json(document: Mapping[str, Any]) -> None:
    """Print one JSON document. Arrays become lists, and numbers that are not finite null."""
    print(json.dumps(_plain(document), allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def complain(problem: object) -> None:
    """Print the one message of a failed command."""
    print(f"multiweights: {printable(problem)}", file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a line of progress, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(title)) as status:
        yield lambda text: status.update(Text(f"{title}: {printable(text)}"))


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
