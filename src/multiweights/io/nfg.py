"""Gambit's strategic-form files, in both the payoff and the outcome form."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath
from multiweights.io.game_file import GameFile
from multiweights.io.nfg_outcomes import outcome_payoffs
from multiweights.io.numerals import as_number, parse_numbers
from multiweights.io.sources import read_source

_QUOTED = rb'"((?:[^"\\]|\\.)*+)"'
_TEXT = re.compile(rb"\s*+" + _QUOTED, re.S)
_OUTCOME = re.compile(rb'\s*+\{\s*+%b([^{}"]*+)\}' % _QUOTED, re.S)
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+NFG\s++1\s++[RD]\b")
_COUNT = re.compile(rb"\s*+([0-9]{1,18})\b")
_OPEN, _CLOSE = re.compile(rb"\s*+\{"), re.compile(rb"\s*+\}")
_WORD, _END_OF_WORD = re.compile(rb"[^\s,]+"), re.compile(rb"[\s,]|\Z")
_PIECE = 1 << 18

_Word = re.Match[bytes]


class _Cursor:
    """A place in UTF-8 text, which moves past whatever is taken."""

    def __init__(self, name: str, text: bytes) -> None:
        self.name, self.text, self.at = name, text, 0

    def take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def need(self, pattern: re.Pattern[bytes], what: str) -> None:
        if not self.take(pattern):
            word = _WORD.search(self.text, self.at)
            found = _shown(word) if word else "the end of the file"
            self.fail(f"expected {what}, but found {found}", word.start() if word else self.at)

    def take_all(self, pattern: re.Pattern[bytes], what: str) -> list[str]:
        """The items up to a closing brace, without their escapes."""
        items = [m[1].decode(errors="replace") for m in iter(lambda: self.take(pattern), None)]
        self.need(_CLOSE, f"{what} or }}")
        return [re.sub(r'\\([\\"])', r"\1", item) for item in items]

    def fail(self, problem: str, at: int) -> NoReturn:
        line = self.text.count(b"\n", 0, at) + 1
        raise InputError(f"{self.name}, line {line}: {problem}")

    def numbers(self, text: bytes, words: Iterator[_Word]) -> Floats:
        """Read a piece of text. Its ``words`` in the file are needed only to name a bad one."""
        values = parse_numbers(text.replace(b",", b" ") + b" ", _as_fraction)
        self.require(np.isfinite(values), words, "is not a finite number")
        return values

    def require(self, holds: Bools, words: Iterator[_Word], otherwise: str) -> None:
        if not holds.all():
            bad = next(islice(words, int(holds.argmin()), None))
            self.fail(f"{_shown(bad)} {otherwise}", bad.start())


def _as_fraction(word: bytes) -> float:
    if b"/" not in word:
        return as_number(word)
    try:
        numerator, denominator = word.split(b"/")
        return int(numerator) / int(denominator)
    except (ValueError, ArithmeticError):
        return math.nan


def _shown(word: _Word) -> str:
    return repr(word[0][:40].decode(errors="replace"))


def read_nfg(source: FilePath) -> GameFile:
    """Read a two-player constant-sum game. The first player has the rows, and its payoffs."""
    contents = read_source(source)
    cursor = _Cursor(contents.name, contents.as_utf8().data)
    cursor.need(_HEADER, "the header NFG 1 R")
    cursor.need(_TEXT, "a title in quotes")
    cursor.need(_OPEN, "{ before the players")
    if (n_players := len(cursor.take_all(_TEXT, "a player's name in quotes"))) != 2:
        cursor.fail(f"only games of two players can be solved, and this has {n_players}", cursor.at)
    (m, n), labels = _strategies(cursor)
    cursor.take(_TEXT)  # A comment.
    cells = _by_outcome(cursor, m, n) if cursor.take(_OPEN) else _by_payoff(cursor, m, n)
    # The first player's strategy changes fastest.
    ours, theirs = cells.reshape(n, m, 2).T
    game = GameFile(np.asfortranarray(ours), *labels)
    if not np.array_equal(ours, -theirs):
        _check_constant_sum(cursor.name, game, theirs)
    return game


def _strategies(cursor: _Cursor) -> tuple[list[int], list[tuple[str, ...]]]:
    cursor.need(_OPEN, "{ before the strategies")
    labels = []
    while cursor.take(_OPEN):
        names = cursor.take_all(_TEXT, "a strategy's name in quotes")
        labels.append(tuple(name or str(k + 1) for k, name in enumerate(names)))
    counts = [*map(len, labels), *map(int, cursor.take_all(_COUNT, "a number of strategies"))]
    if len(counts) != 2 or len(labels) == 1:
        cursor.fail("expected the names of both players' strategies, or both counts", cursor.at)
    if 0 in counts:
        cursor.fail(f"player {counts.index(0) + 1} has no strategies", cursor.at)
    return counts, labels


def _rest(cursor: _Cursor, needed: int, what: str, m: int, n: int) -> Floats:
    text, start, pieces = cursor.text, cursor.at, [np.empty(0)]
    while start < len(text):
        stop = next(_END_OF_WORD.finditer(text, start + _PIECE)).end()
        pieces.append(cursor.numbers(text[start:stop], _WORD.finditer(text, start, stop)))
        start = stop
    if (count := sum(map(len, pieces))) != needed:
        raise InputError(
            f"{cursor.name}: a game of {m:,} x {n:,} needs {needed:,} {what}, "
            f"but there are {count:,}"
        )
    return np.concatenate(pieces)


def _by_payoff(cursor: _Cursor, m: int, n: int) -> Floats:
    return _rest(cursor, 2 * m * n, "payoffs", m, n)


def _by_outcome(cursor: _Cursor, m: int, n: int) -> Floats:
    outcomes = _outcomes(cursor)
    numbers = _rest(cursor, m * n, "outcome numbers", m, n)
    is_known = (numbers >= 0) & (numbers < len(outcomes)) & (numbers == np.floor(numbers))
    problem = f"is not an outcome's number, from 0 to {len(outcomes) - 1}"
    cursor.require(is_known, _WORD.finditer(cursor.text, cursor.at), problem)
    return outcomes.take(numbers.astype(np.int64), axis=0)


def _outcomes(cursor: _Cursor) -> Floats:
    text, pieces = cursor.text, [np.zeros(2)]  # Number 0 is no outcome, which pays nothing.
    while True:
        payoffs, stop = outcome_payoffs(text, cursor.at, _PIECE)
        if not payoffs:
            break
        pieces.append(cursor.numbers(payoffs, _payoff_words(text, cursor.at, stop)))
        cursor.at = stop
    if odd := cursor.take(_OUTCOME):
        cursor.fail(f"an outcome needs 2 payoffs, not {len(_WORD.findall(odd[2]))}", odd.start(2))
    cursor.need(_CLOSE, 'an outcome such as { "name" 1, -1 }, or }')
    return np.concatenate(pieces).reshape(-1, 2)


def _payoff_words(text: bytes, start: int, stop: int) -> Iterator[_Word]:
    for outcome in _OUTCOME.finditer(text, start, stop):
        yield from _WORD.finditer(text, *outcome.span(2))


def _check_constant_sum(name: str, game: GameFile, theirs: Floats) -> None:
    means, sizes = game.payoffs / 2 + theirs / 2, np.maximum(abs(game.payoffs), abs(theirs))
    surest = int(sizes.argmin())
    differs = abs(means / 2 - means.flat[surest] / 2) > 4 * np.finfo(float).eps * sizes
    if not differs.any():
        return

    def describe(cell: int) -> str:
        i, j = divmod(cell, means.shape[1])
        row = repr(game.row_labels[i]) if game.row_labels else i + 1
        column = repr(game.column_labels[j]) if game.column_labels else j + 1
        return f"{2 * float(means[i, j]):.15g} at row {row}, column {column}"

    raise InputError(
        f"{name} is not a constant-sum game: the two payoffs add up to {describe(surest)}, "
        f"but to {describe(int(differs.argmax()))}"
    )
