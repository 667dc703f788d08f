"""The list of outcomes in a Gambit file, which may have one for every cell."""

import numpy as np

from multiweights._core.jit import kernel
from multiweights.io.numerals import Bytes, OutBytes, is_space

_NEWLINE, _COMMA, _QUOTE, _ESCAPE, _OPEN, _CLOSE = b'\n,"\\{}'


def outcome_payoffs(text: bytes, start: int, size: int) -> tuple[bytes, int]:
    """The payoffs of the outcomes that begin within ``size`` bytes, and where those end."""
    out = np.empty(len(text) - start, np.uint8)
    length, n_copied = _copy_payoffs(np.frombuffer(text, np.uint8)[start:], size, out)
    return out[:n_copied].tobytes(), start + length


@kernel
def _copy_payoffs(text: Bytes, size: int, out: OutBytes) -> tuple[int, int]:
    """Copy the payoffs of each ``{ "name" 1, -1 }``, and stop at anything else.

    Return how many bytes were read, and how many copied.
    """
    n_read = n_copied = at = 0
    while n_read < size:
        for mark in (_OPEN, _QUOTE):
            while at < len(text) and is_space(text[at]):
                at += 1
            if at == len(text) or text[at] != mark:
                return n_read, n_copied
            at += 1
        while at < len(text) and text[at] != _QUOTE:
            at += 1 + (text[at] == _ESCAPE)
        at, end, n_words, was_gap = at + 1, n_copied, 0, True
        while at < len(text) and text[at] != _CLOSE and text[at] != _QUOTE and text[at] != _OPEN:
            is_gap = is_space(text[at]) | (text[at] == _COMMA)
            out[end] = text[at]
            end += not (is_gap & was_gap)
            n_words += was_gap & (not is_gap)
            at, was_gap = at + 1, is_gap
        if at >= len(text) or text[at] != _CLOSE or n_words != 2:
            break
        out[end] = _NEWLINE
        n_read = at = at + 1
        n_copied = end + (not was_gap)
    return n_read, n_copied
