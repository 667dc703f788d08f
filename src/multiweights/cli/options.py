"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from multiweights._core.errors import InputError
from multiweights.io.table_format import TableFormat

Source = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Json = Annotated[bool, Parameter(help="Print one JSON document in place of the summary.")]
TimeLimit = Annotated[
    float | None, Parameter(help="Stop after this many seconds, with bounds that still hold.")
]
Reading = Annotated[TableFormat | None, Parameter(name="*", group="Reading tables")]


def check_outputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Before any work, refuse outputs that cannot be written or would replace another file."""
    taken = {path.resolve() for path in inputs if path is not None}
    for path in outputs:
        if path is None:
            continue
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, and writing it would lose the other")
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write")
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        taken.add(path.resolve())
