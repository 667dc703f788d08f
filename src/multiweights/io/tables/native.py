"""Calling the readers that are written in Rust, which may panic on a damaged file."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from multiweights.io.sources import Source

_STANDARD_ERROR = 2
_REDIRECTING = threading.Lock()


@contextmanager
def naming_damage(source: Source, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a reader's errors and panics into one message, without the trace that Rust prints."""
    with _REDIRECTING, Path(os.devnull).open("wb") as nowhere:
        standard_error = os.dup(_STANDARD_ERROR)
        try:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
            yield
        except BaseException as error:  # Each library has a panic class of its own.
            if isinstance(error, errors) or type(error).__name__ == "PanicException":
                raise source.damaged(kind, error) from None
            raise
        finally:
            os.dup2(standard_error, _STANDARD_ERROR)
            os.close(standard_error)
