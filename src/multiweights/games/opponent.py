"""An opponent who is known only by its best responses."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import as_vector
from multiweights.games.scale import origin_and_spread

BestResponse = Callable[[Floats], tuple[Any, ArrayLike]]


class Opponent:
    """Checks and numbers the responses. Those with equal payoffs count as one.

    Payoffs are returned less ``origin``. Without a declared range, ``low`` and ``high`` are the
    extremes seen so far.
    """

    def __init__(
        self, best_response: BestResponse, n_rows: int, payoff_range: tuple[float, float] | None
    ) -> None:
        self._best_response, self._has_range = best_response, payoff_range is not None
        self.n_rows, self.calls = n_rows, 0
        self.low, self.high = payoff_range or (math.inf, -math.inf)
        self.origin = 0.0
        self.responses: list[Any] = []
        self._numbers: dict[bytes, int] = {}

    @property
    def spread(self) -> float:
        return origin_and_spread(self.low, self.high)[1]

    def reply(self, x: Floats) -> tuple[int, Floats]:
        """The number of the best response to ``x``, and each row's payoff against it."""
        answer = self._best_response(x.copy())
        self.calls += 1
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise InputError("best_response must return a pair: the response, and its payoffs")
        name = f"(the payoffs from call {self.calls} of best_response)"
        payoffs = as_vector(answer[1], name, self.n_rows)
        self._note_range(float(payoffs.min()), float(payoffs.max()))
        digest = hashlib.sha256(payoffs.data).digest()
        number = self._numbers.setdefault(digest, len(self.responses))
        if number == len(self.responses):
            self.responses.append(answer[0])
        return number, payoffs - self.origin

    def _note_range(self, low: float, high: float) -> None:
        if self._has_range and (low < self.low or high > self.high):
            raise InputError(
                f"call {self.calls} of best_response gave the payoff "
                f"{low if low < self.low else high}, outside payoff_range {self.low, self.high}"
            )
        self.low, self.high = min(self.low, low), max(self.high, high)
        if self.calls == 1:
            self.origin = origin_and_spread(self.low, self.high)[0]
