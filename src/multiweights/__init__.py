"""Multiplicative weights for forecasts, games, LPs and boosting.

Each subpackage lists its public names in its ``__init__.pyi``. All are reached from here, and
load on first use.
"""

from importlib import import_module

__version__ = "0.1.0"

_PACKAGES = [
    import_module(f"{__name__}.{name}")
    for name in ("_core", "learners", "forecast", "games", "lp", "boosting")
]
_HOMES = {name: package for package in _PACKAGES for name in package.__all__}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(_HOMES[name], name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
