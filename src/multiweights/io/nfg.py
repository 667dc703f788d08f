"""Gambit's strategic-form files, in both the payoff and the outcome form."""

import math
import re
from itertools import islice
from typing import NoReturn

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath
from multiweights.io.game_file import GameFile
from multiweights.io.sources import read_source

_QUOTED = r'"((?:[^"\\]|\\.)*+)"'
_TEXT = re.compile(rf"\s*+{_QUOTED}", re.S)
_OUTCOME = re.compile(rf'\s*+\{{\s*+{_QUOTED}([^{{}}"]*+)\}}', re.S)
_HEADER = re.compile(r"\s*+NFG\s++1\s++[RD]\b")
_COUNT = re.compile(r"\s*+([0-9]{1,18})\b")
_OPEN, _CLOSE = re.compile(r"\s*+\{"), re.compile(r"\s*+\}")
_WORD = re.compile(r"[^\s,]+")


class _Cursor:
    """A place in the text, which moves past whatever is taken."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text, self.at = name, text, 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def need(self, pattern: re.Pattern[str], what: str) -> None:
        if not self.take(pattern):
            word = _WORD.search(self.text, self.at)
            found = repr(word[0][:40]) if word else "the end of the file"
            self.fail(f"expected {what}, but found {found}", word.start() if word else self.at)

    def take_all(self, pattern: re.Pattern[str], what: str) -> list[str]:
        """The items up to a closing brace, without their escapes."""
        items = [re.sub(r'\\([\\"])', r"\1", m[1]) for m in iter(lambda: self.take(pattern), None)]
        self.need(_CLOSE, f"{what} or }}")
        return items

    def fail(self, problem: str, at: int) -> NoReturn:
        line = self.text.count("\n", 0, at) + 1
        raise InputError(f"{self.name}, line {line}: {problem}")

    def numbers(self, start: int, stop: int) -> list[float]:
        values = [_number(word) for word in self.text[start:stop].replace(",", " ").split()]
        if not all(map(math.isfinite, values)):
            bad = next(k for k, value in enumerate(values) if not math.isfinite(value))
            self.fail_at_word(start, bad, "is not a finite number")
        return values

    def fail_at_word(self, start: int, index: int, problem: str) -> NoReturn:
        word = next(islice(_WORD.finditer(self.text, start), index, None))
        self.fail(f"{word[0][:40]!r} {problem}", word.start())


def _number(word: str) -> float:
    try:
        if "/" not in word:
            return float(word)
        numerator, denominator = word.split("/")
        return int(numerator) / int(denominator)
    except (ValueError, ArithmeticError):
        return math.nan


def read_nfg(source: FilePath) -> GameFile:
    """Read a two-player constant-sum game. The first player has the rows, and its payoffs."""
    contents = read_source(source)
    cursor = _Cursor(contents.name, contents.text())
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
    game = GameFile(np.ascontiguousarray(ours), *labels)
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
    values = cursor.numbers(cursor.at, len(cursor.text))
    if len(values) != needed:
        raise InputError(
            f"{cursor.name}: a game of {m:,} x {n:,} needs {needed:,} {what}, "
            f"but there are {len(values):,}"
        )
    return np.array(values)


def _by_payoff(cursor: _Cursor, m: int, n: int) -> Floats:
    return _rest(cursor, 2 * m * n, "payoffs", m, n)


def _by_outcome(cursor: _Cursor, m: int, n: int) -> Floats:
    outcomes = [[0.0, 0.0]]  # Number 0 is no outcome, which pays nothing.
    while outcome := cursor.take(_OUTCOME):
        outcomes.append(cursor.numbers(*outcome.span(2)))
        if len(outcomes[-1]) != 2:
            cursor.fail(f"an outcome needs 2 payoffs, not {len(outcomes[-1])}", outcome.start(2))
    cursor.need(_CLOSE, 'an outcome such as { "name" 1, -1 }, or }')
    numbers = _rest(cursor, m * n, "outcome numbers", m, n)
    is_known = (numbers >= 0) & (numbers < len(outcomes)) & (numbers % 1 == 0)
    if not is_known.all():
        problem = f"is not an outcome's number, from 0 to {len(outcomes) - 1}"
        cursor.fail_at_word(cursor.at, int(is_known.argmin()), problem)
    return np.array(outcomes)[numbers.astype(np.int64)]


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
