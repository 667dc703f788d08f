"""Files that hold only numbers, with any white space between them."""

import math
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Floats, OutVector, reads, writes
from multiweights._core.jit import kernel
from multiweights.io.sources import Source

_Bytes = Annotated[NDArray[np.uint8], reads(np.uint8)]
_OutBytes = Annotated[NDArray[np.uint8], writes(np.uint8)]

_TAB, _RETURN, _SPACE, _POINT, _ZERO = b"\t\r .0"
# A float holds so many digits exactly, so that one division rounds them correctly.
_LONGEST_PLAIN = 15


def read_numbers(file: Source) -> Floats:
    """A number for each word of a UTF-8 file; NaN for a word that is none."""
    size = len(file.contents) if isinstance(file.contents, bytes) else file.stored_size
    values, count = np.empty(size // 2 + 1), 0
    for piece in _pieces(file):
        found, rest = values[count:], np.empty(len(piece), np.uint8)
        n_words, n_bytes = _read_plain(np.frombuffer(piece, np.uint8), found, rest)
        found, count = found[:n_words], count + n_words
        if n_bytes:
            found[np.isnan(found)] = list(map(_as_number, rest[:n_bytes].tobytes().split()))
    return values[:count]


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


def _as_number(word: bytes) -> float:
    try:
        return math.nan if b"_" in word else float(word)
    except ValueError:
        return math.nan


@kernel
def _read_plain(text: _Bytes, values: OutVector, rest: _OutBytes) -> tuple[int, int]:
    """Read short words of digits and a point. Others become NaN, and are copied to ``rest``.

    Return the number of words, and of bytes copied.
    """
    n_words = n_copied = digits = length = point = odd = 0
    for at in range(len(text)):
        byte = int(np.int64(text[at]))
        if _ZERO <= byte <= _ZERO + 9:
            digits, length = 10 * digits + byte - _ZERO, length + 1
        elif byte == _POINT and not point:
            point = length = length + 1
        elif byte != _SPACE and not _TAB <= byte <= _RETURN:
            odd, length = 1, length + 1
        elif length and n_words < len(values):
            if odd or length > _LONGEST_PLAIN or length == point:
                values[n_words] = math.nan
                for k in range(length + 1):
                    rest[n_copied + k] = text[at - length + k]
                n_copied += length + 1
            else:
                values[n_words] = digits / 10 ** (length - point) if point else digits
            n_words += 1
            digits = length = point = odd = 0
    return n_words, n_copied
