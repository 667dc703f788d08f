"""Options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from multiweights._core.errors import InputError
from multiweights._core.extras import require_extra
from multiweights.io.tables.format import TableFormat, written_format
from multiweights.report.figures import picture_format

Learning = Parameter(group="Learning")
Solving = Parameter(group="Solving")

Source = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Column = Annotated[str | None, Parameter(group="Columns")]
Names = Annotated[list[str] | None, Parameter(consume_multiple=True, group="Columns")]
Output = Annotated[Path | None, Parameter(group="Output")]
Json = Annotated[
    bool, Parameter(help="Print one JSON document in place of the summary.", group="Output")
]
TimeLimit = Annotated[
    float | None,
    Solving,
    Parameter(help="Stop after this many seconds, with bounds that still hold."),
]
Reading = Annotated[TableFormat | None, Parameter(name="*", group="Reading tables")]

Paths = Sequence[Path | None]


def split_commas(words: list[str] | None, convert: Callable[[str], Any] = str) -> list[Any]:
    """Accept ``a b`` and ``a,b`` alike."""
    try:
        return [convert(part.strip()) for word in words or () for part in word.split(",") if part]
    except ValueError as error:
        raise InputError(str(error)) from None


def check_outputs(
    inputs: Paths, *, tables: Paths = (), pictures: Paths = (), others: Paths = ()
) -> None:
    """Before any work, refuse outputs that cannot be written or would replace another file."""
    taken = {path.resolve() for path in filter(None, inputs)}
    for path in filter(None, (*tables, *pictures, *others)):
        if path.resolve() in taken:
            raise InputError(f"{path} is named twice, and writing it would lose the other")
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file to write")
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        taken.add(path.resolve())
    for path in filter(None, tables):
        written_format(path)
    for path in filter(None, pictures):
        picture_format(path)
        require_extra("plot")
