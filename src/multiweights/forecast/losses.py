"""How a forecast is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from multiweights._core.errors import InputError
from multiweights._core.jit import jitable
from multiweights._core.text import unknown

#: Log loss keeps probabilities this far from 0 and 1, so one sure miss does not end an expert.
LEAST_PROBABILITY = 1e-15

Compiled = Callable[[float, float, float], float]


@dataclass(frozen=True)
class Loss:
    """A loss of your own, as two functions of ``(forecast, outcome)`` that Numba can compile.

    Parameters
    ----------
    name
        Shown in summaries, and stored with saved state.
    value, gradient
        The loss, and its derivative in the forecast. They may take the quantile level third.
    convex
        Whether the loss is convex in the forecast. If not, no regret bound is reported.

    Examples
    --------
    >>> import multiweights as mw
    >>> quartic = mw.Loss("quartic", lambda f, y: (f - y) ** 4, lambda f, y: 4 * (f - y) ** 3)
    """

    name: str
    value: Callable[..., float]
    gradient: Callable[..., float]
    convex: bool = True

    def __post_init__(self) -> None:
        for function in (self.value, self.gradient):
            if getattr(getattr(function, "__code__", None), "co_argcount", 0) not in (2, 3):
                raise InputError(f"a loss needs functions of (forecast, outcome), not {function!r}")


@cache
def compiled(function: Callable[..., float]) -> Compiled:
    """A loss or gradient as kernels call it: with the forecast, the outcome and the level."""
    given = jitable(function)
    if function.__code__.co_argcount == 3:
        return given

    @jitable
    def ignoring_level(forecast: float, outcome: float, level: float) -> float:
        return given(forecast, outcome)

    return ignoring_level


def _square(forecast: float, outcome: float) -> float:
    return (forecast - outcome) * (forecast - outcome)


def _square_gradient(forecast: float, outcome: float) -> float:
    return 2.0 * (forecast - outcome)


def _absolute(forecast: float, outcome: float) -> float:
    return abs(forecast - outcome)


@jitable
def _absolute_gradient(forecast: float, outcome: float) -> float:
    return 1.0 * (forecast > outcome) - 1.0 * (forecast < outcome)


def _percentage(forecast: float, outcome: float) -> float:
    return abs(forecast - outcome) / abs(outcome)


def _percentage_gradient(forecast: float, outcome: float) -> float:
    return _absolute_gradient(forecast, outcome) / abs(outcome)


@jitable
def _pinball_gradient(forecast: float, outcome: float, level: float) -> float:
    return 1.0 * (outcome < forecast) - level


def _pinball(forecast: float, outcome: float, level: float) -> float:
    return _pinball_gradient(forecast, outcome, level) * (forecast - outcome)


@jitable
def _chances(forecast: float) -> tuple[float, float]:
    return max(forecast, LEAST_PROBABILITY), max(1.0 - forecast, LEAST_PROBABILITY)


def _log(forecast: float, outcome: float) -> float:
    yes, no = _chances(forecast)
    return -outcome * math.log(yes) - (1.0 - outcome) * math.log(no)


def _log_gradient(forecast: float, outcome: float) -> float:
    yes, no = _chances(forecast)
    return (1.0 - outcome) / no - outcome / yes


SQUARE = Loss("square", _square, _square_gradient)
ABSOLUTE = Loss("absolute", _absolute, _absolute_gradient)
PERCENTAGE = Loss("percentage", _percentage, _percentage_gradient)
PINBALL = Loss("pinball", _pinball, _pinball_gradient)
LOG = Loss("log", _log, _log_gradient)
LOSSES = {loss.name: loss for loss in (SQUARE, ABSOLUTE, PERCENTAGE, PINBALL, LOG)}


def as_loss(loss: object) -> Loss:
    """Accept a loss, or the name of a built-in one."""
    if isinstance(loss, Loss):
        if LOSSES.get(loss.name, loss) != loss:
            raise InputError(f"the name {loss.name!r} belongs to a built-in loss")
        return loss
    if not isinstance(loss, str) or loss not in LOSSES:
        raise InputError(unknown("loss", loss, LOSSES))
    return LOSSES[loss]
