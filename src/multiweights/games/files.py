"""Reading a game from any of its file formats."""

from pathlib import Path
from typing import Literal, get_args

from multiweights._core.errors import InputError
from multiweights._core.validation import as_choice
from multiweights.io.atomic import FilePath
from multiweights.io.game_arrays import read_game_npz, read_npy
from multiweights.io.game_file import GameFile
from multiweights.io.nfg import read_nfg
from multiweights.io.tables.format import PayoffLabels, TableFormat

Format = Literal["table", "nfg", "npy", "npz"]


def read_game(
    source: FilePath,
    *,
    format: Format | None = None,
    array: str | None = None,
    payoff_labels: PayoffLabels | None = None,
    table_format: TableFormat | None = None,
) -> GameFile:
    """Read the payoffs and labels of a game, in the form that ``solve_game`` takes.

    Parameters
    ----------
    source
        Gambit's ``.nfg``, ``.npy``, ``.npz``, or a CSV, ``.xlsx`` or Parquet table with or without
        labels. ``-`` reads a table or ``.nfg`` from standard input.
    format
        By default the name's ending tells.
    array
        The array to take from an ``.npz`` file; by default ``A``, or the only matrix.
    payoff_labels
        Which sides of a table have labels, if they look like payoffs.
    table_format
        What settles an ambiguous table.

    Examples
    --------
    >>> import multiweights as mw, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coins.nfg")
    ...     _ = path.write_text('NFG 1 R "" { "A" "B" } { 2 2 }  1/2 -1/2  0 0  0 0  1/2 -1/2')
    ...     round(mw.solve_game(mw.read_game(path)).value, 6)
    0.25
    """
    ending = Path(str(source).lower().removesuffix(".gz")).suffix[1:]
    if format is None:
        if ending == "efg":
            raise InputError(f"{source} is in extensive form; have Gambit convert it to .nfg")
        kind = ending if ending in get_args(Format) else "table"
    else:
        kind = as_choice(format, "format", get_args(Format))
    if array is not None and kind != "npz":
        raise InputError(f"an array can be chosen only from an .npz file, which {source} is not")
    if kind == "nfg":
        return read_nfg(source)
    if kind != "table":
        if str(source) == "-":
            raise InputError(f"an .{kind} file cannot be read from standard input")
        return read_npy(source) if kind == "npy" else read_game_npz(source, array)

    from multiweights.io.tables.reader import read_matrix

    values, *labels = read_matrix(source, table_format, payoff_labels)
    return GameFile(values, *(None if names is None else tuple(names) for names in labels))
