"""What a command has to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Printout:
    """One answer, as lines for a person and as a document for a program."""

    lines: Sequence[str]
    document: Mapping[str, Any]
