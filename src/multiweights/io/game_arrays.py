"""Payoff matrices saved by NumPy or SciPy. No pickle is ever loaded."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiweights._core.compressed import as_compressed
from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.io.atomic import FilePath
from multiweights.io.game_file import GameFile
from multiweights.io.npz import read_npz
from multiweights.io.sources import UNPACKED_FLOOR, UNPACKED_RATIO

# A sparse file may have this many strategies, and one more for each number that it stores.
_FREE_STRATEGIES = 1_000_000

Arrays = dict[str, NDArray[Any]]


def read_npy(path: FilePath) -> GameFile:
    """Map the file into memory, so that only the parts in use are held."""
    try:
        with np.errstate(over="ignore"):
            return GameFile(np.lib.format.open_memmap(path, mode="r"))
    except (OverflowError, SyntaxError, TokenError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a .npy file of numbers: {error}") from None


def read_game_npz(path: FilePath, name: str | None) -> GameFile:
    """Read the array ``name``, or ``A``, or the only matrix; or what ``save_npz`` wrote."""
    # Payoffs repeat a great deal, so they pack more tightly than other tables.
    limit = max(4 * UNPACKED_FLOOR, UNPACKED_RATIO * Path(path).stat().st_size)
    arrays = read_npz(path, limit)
    if name is None and {"format", "shape", "data"} <= arrays.keys():
        return GameFile(_read_sparse(path, arrays))
    payoffs = arrays[_chosen(path, arrays, name)]
    if payoffs.ndim != 2:
        return GameFile(payoffs)
    return GameFile(
        payoffs,
        _labels(path, arrays, ("rows", "row_labels"), payoffs.shape[0]),
        _labels(path, arrays, ("cols", "columns", "column_labels"), payoffs.shape[1]),
    )


def _chosen(path: FilePath, arrays: Arrays, name: str | None) -> str:
    if name is not None:
        if name not in arrays:
            raise InputError(f"{path}: {unknown('array', name, arrays)}")
        return name
    matrices = [key for key, array in arrays.items() if array.ndim == 2]
    if "A" in matrices or len(matrices) == 1:
        return "A" if "A" in matrices else matrices[0]
    if not matrices:
        raise InputError(f"{path} holds no 2-dimensional array")
    raise InputError(f"{path} holds the matrices {listing(matrices)}; choose one with --array")


def _labels(
    path: FilePath, arrays: Arrays, keys: tuple[str, ...], size: int
) -> tuple[str, ...] | None:
    for key in keys:
        if key in arrays and size:
            if arrays[key].shape != (size,):
                raise InputError(
                    f"{path}: {key!r} must hold {size} labels, not {arrays[key].shape}"
                )
            names = arrays[key].tolist()
            return tuple(n.decode(errors="replace") if type(n) is bytes else str(n) for n in names)
    return None


def _read_sparse(path: FilePath, arrays: Arrays) -> Any:
    from scipy import sparse

    try:
        if (longest := int(arrays["shape"].max())) > _FREE_STRATEGIES + arrays["data"].size:
            raise ValueError(f"it declares {longest:,} strategies, but stores almost no payoffs")
        return as_compressed(sparse.load_npz(path), "it")
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as e:
        raise InputError(f"{path} is not a usable sparse matrix: {e}") from None
