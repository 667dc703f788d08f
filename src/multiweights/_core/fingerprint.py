"""A digest of everything that a compiled function is made from.

Numba's cache watches only the kernel's own file, so an edit to a helper elsewhere would run old
code. The digest goes into the kernel's name, which names its cache files.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_CONSTANTS = (int, float, str, tuple)


def _parts(function: Callable[..., Any], seen: set[int]) -> Iterator[Callable[..., Any]]:
    """Yield ``function`` and all that it calls, directly or not."""
    if id(function) in seen:
        return
    seen.add(id(function))
    yield function
    for value in _references(function).values():
        # An intrinsic wraps its Python definition.
        value = getattr(value, "__wrapped__", value)
        if inspect.isfunction(value) and not value.__module__.startswith(("numpy", "numba")):
            yield from _parts(value, seen)


def _references(function: Callable[..., Any]) -> dict[str, Any]:
    names, cells = function.__code__.co_names, function.__closure__ or ()
    scope = function.__globals__
    captured = zip(function.__code__.co_freevars, cells, strict=True)
    return {name: scope[name] for name in names if name in scope} | {
        name: cell.cell_contents for name, cell in captured
    }


def _source(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename)


@cache
def _file_digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(function: Callable[..., Any], *settings: object) -> str | None:
    """Digest the sources and constants behind ``function``; None if any part is not ours."""
    digest = hashlib.sha256(repr(settings).encode())
    digest.update(_file_digest(Path(__file__).with_name("jit.py")))
    for part in _parts(function, set()):
        if not (_source(part).is_relative_to(_PACKAGE) and _source(part).is_file()):
            return None
        digest.update(_file_digest(_source(part)))
        described = [
            (name, value if isinstance(value, _CONSTANTS) else _name_and_fields(value))
            for name, value in _references(part).items()
        ]
        digest.update(repr((part.__qualname__, described)).encode())
    return digest.hexdigest()[:16]


def _name_and_fields(value: object) -> tuple[object, object]:
    return getattr(value, "__qualname__", None), getattr(value, "_fields", None)
