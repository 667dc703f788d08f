"""Optional dependencies."""

from importlib.util import find_spec

from multiweights._core.errors import MissingExtraError

_MODULES = {"plot": "matplotlib", "mps": "highspy", "dask": "distributed"}


def require_extra(extra: str) -> None:
    """Raise an error with the command that installs ``extra``, unless it is installed."""
    if find_spec(_MODULES[extra]) is None:
        raise MissingExtraError(
            f"this needs {_MODULES[extra]}; in a clone of multiweights, run: "
            f'pip install ".[{extra}]"'
        )
