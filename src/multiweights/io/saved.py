"""The one container for everything that users save: learners, combiners and models.

It is an uncompressed ``.npz`` file. Its ``header`` member is UTF-8 JSON with the kind of object,
the version of that kind's format and its settings; the other members are arrays. The zip's
checksums reveal damage.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath, replacing
from multiweights.io.npz import read_npz


@dataclass(frozen=True)
class Saved:
    """The contents of a saved file, which are not to be trusted."""

    version: int
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """Return an array after checking its dtype and shape; None stands for any length."""
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype != dtype:
            raise ValueError(f"{name!r} is {array.dtype} of shape {array.shape}")
        return np.ascontiguousarray(array)


def require(holds: object, otherwise: str) -> None:
    """Check a file's contents while ``loading`` it, which then names the file as damaged."""
    if not holds:
        raise ValueError(otherwise)


def save(
    path: FilePath,
    kind: str,
    version: int,
    settings: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
) -> None:
    """Write an object atomically."""
    header = {"format": f"multiweights.{kind}", "version": version, "settings": settings}
    text = json.dumps(header, default=lambda value: value.tolist())
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path) as file:
        np.savez(file, **members)


@contextmanager
def loading(path: FilePath, kind: str, newest_version: int) -> Iterator[Saved]:
    """Yield a file's contents. An error while rebuilding from them names the file as damaged."""
    arrays = read_npz(path, max_bytes=Path(path).stat().st_size)
    with _blaming(path):
        header = json.loads(arrays.pop("header").tobytes())
        found, version = header["format"], int(header["version"])
    if found != f"multiweights.{kind}":
        raise InputError(f"{path} holds a {found!r}, not a saved {kind}")
    if version > newest_version:
        raise InputError(
            f"{path} has format version {version}, newer than {newest_version}, the newest that "
            "this release reads; upgrade multiweights"
        )
    with _blaming(path):
        yield Saved(version, header["settings"], arrays)


@contextmanager
def _blaming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is damaged: {error}") from None


#: An object's settings, as JSON, and its arrays.
Contents = tuple[dict[str, Any], dict[str, NDArray[Any]]]


class Saveable(ABC):
    """Gives ``save`` and ``load`` to a class that can list its contents."""

    _kind: ClassVar[str]
    _version: ClassVar[int] = 1

    def save(self, path: FilePath) -> None:
        """Write to a file, atomically. What is loaded from it continues bit for bit."""
        save(path, self._kind, self._version, *self._contents())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what ``save`` wrote."""
        with loading(path, cls._kind, cls._version) as file:
            return cls._rebuild(file)

    @abstractmethod
    def _contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def _rebuild(cls, file: Saved) -> Self: ...
