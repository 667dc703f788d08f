"""Files that hold only numbers, with any white space between them."""

import math
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Floats, OutVector, reads, writes
from multiweights._core.elementary import fma
from multiweights._core.jit import jitable, kernel
from multiweights._core.threads import run_together, thread_count
from multiweights.io.sources import Source

Bytes = Annotated[NDArray[np.uint8], reads(np.uint8)]
OutBytes = Annotated[NDArray[np.uint8], writes(np.uint8)]

_TAB, _RETURN, _SPACE, _MINUS, _POINT, _ZERO = b"\t\r -.0"
_POWERS = np.array([float(10**k) for k in range(23)])  # Those that a float holds exactly.


def read_numbers(file: Source) -> Floats:
    """A number for each word of a UTF-8 file; NaN for a word that is none."""
    size = len(file.contents) if isinstance(file.contents, bytes) else file.stored_size
    values, count = np.empty(size // 2 + 1), 0
    pieces, n_threads = _pieces(file), thread_count()
    while batch := list(islice(pieces, n_threads)):
        for found in run_together(partial(parse_numbers, read_odd=as_number), batch):
            values[count : count + len(found)], count = found, count + len(found)
    return values[:count]


def parse_numbers(text: bytes, read_odd: Callable[[bytes], float]) -> Floats:
    """A number for each word, all but plain decimals by ``read_odd``. Text ends in white space."""
    values, rest = np.empty(len(text) // 2), np.empty(len(text), np.uint8)
    n_words, n_bytes = _read_plain(np.frombuffer(text, np.uint8), values, rest)
    values = values[:n_words]
    if n_bytes:
        values[np.isnan(values)] = list(map(read_odd, rest[:n_bytes].tobytes().split()))
    return values


def find_word(file: Source, index: int) -> tuple[int, str]:
    """The line of the word with this index, and the word; or else those of the last word."""
    n_lines, found = 0, (1, b"")
    for piece in _pieces(file):
        for number, line in enumerate(piece[:-1].splitlines(), n_lines + 1):
            n_lines = number
            if (words := line.split()) and index >= 0:
                found = number, words[min(index, len(words) - 1)]
                index -= len(words)
        if index < 0:
            break
    return found[0], found[1].decode(errors="replace")


def _pieces(file: Source) -> Iterator[bytes]:
    """Whole lines and a space, a few at a time, so that Ctrl-C need not wait."""
    with file.open() as stream:
        while piece := stream.read(1 << 18):
            yield b"".join((piece.removeprefix(BOM_UTF8), stream.readline(), b" "))


def as_number(word: bytes) -> float:
    try:
        return math.nan if b"_" in word else float(word)
    except ValueError:
        return math.nan


@jitable
def is_space(byte: int) -> bool:
    return (byte == _SPACE) | ((byte >= _TAB) & (byte <= _RETURN))


@jitable
def _quotient(digits: int, power: float) -> float:
    """``digits / power``, correctly rounded; NaN if it is too near a tie to tell."""
    high = float(digits)
    if digits < 2**53:
        return high / power
    first = high / power
    rest = (fma(-first, power, high) + (digits - int(high))) / power
    result: float = first + rest * (1.0 + 1e-9)
    return result if result == first + rest * (1.0 - 1e-9) else math.nan


@kernel
def _read_plain(text: Bytes, values: OutVector, rest: OutBytes) -> tuple[int, int]:
    """Read plain decimals. Other words become NaN, and are copied to ``rest``.

    Return the number of words, and of bytes copied.
    """
    n_words = n_copied = digits = length = point = odd = sign = 0
    for at in range(len(text)):
        byte = int(np.int64(text[at]))
        if _ZERO <= byte <= _ZERO + 9:
            odd |= digits >= 10**17
            digits, length = 10 * digits + byte - _ZERO, length + 1
        elif byte == _POINT and not point:
            point = length = length + 1
        elif byte == _MINUS and not length:
            sign = length = 1
        elif not is_space(byte):
            odd, length = 1, length + 1
        elif length:
            places, size = length - point if point else 0, math.nan
            if not (odd or length in (point, sign) or places >= len(_POWERS)):
                size = _quotient(digits, _POWERS[places])
            values[n_words] = -size if sign else size
            if math.isnan(size):
                for k in range(length + 1):
                    rest[n_copied + k] = text[at - length + k]
                n_copied += length + 1
            n_words += 1
            digits = length = point = odd = sign = 0
    return n_words, n_copied
