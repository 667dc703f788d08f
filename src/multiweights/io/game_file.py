"""What a file says about a zero-sum game."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class GameFile:
    """The row player's payoffs, dense or sparse, and each side's labels if it has any."""

    payoffs: Any
    row_labels: tuple[str, ...] | None = None
    column_labels: tuple[str, ...] | None = None
