"""Parquet files."""

import io
from typing import Any

import polars as pl
import polars.selectors as cs

from multiweights.io.sources import Source
from multiweights.io.tables.native import naming_damage

_CATEGORIES = cs.categorical() | cs.enum()
# Field numbers in the footer, from the format's parquet.thrift.
_FILE_ROWS, _ROW_GROUPS, _CHUNKS, _GROUP_ROWS, _CHUNK_FACTS, _UNPACKED_SIZE = 3, 4, 1, 3, 3, 6


def is_parquet(source: Source) -> bool:
    """Whether a file begins as Parquet does, and not merely with a column called PAR1."""
    return source.head[:4] == b"PAR1" and (source.tail(4) == b"PAR1" or source.head[4:5] == b"\x15")


def read_parquet(source: Source) -> pl.DataFrame:
    """Read a Parquet file into the types that a CSV file gives, without its nested columns."""
    _check_declared_size(source)
    with naming_damage(source, "Parquet", pl.exceptions.PolarsError, OSError):
        with source.open() as file:
            table = pl.scan_parquet(file).select(~(cs.nested() | cs.binary())).collect()
        # Repeats of one long text are stored, and read, as one.
        lengths = table.select(cs.string().str.len_bytes(), _CATEGORIES.cat.len_bytes())
        source.check_unpacked(sum(int(column.cast(pl.Int64).sum()) for column in lengths))
        return table.with_columns(
            cs.float().cast(pl.Float64).fill_nan(None),
            cs.decimal().cast(pl.Float64),
            _CATEGORIES.cast(pl.String),
        )


def _check_declared_size(source: Source) -> None:
    """Add up the sizes in the footer, which polars trusts but does not show."""
    end = source.tail(8)
    if end[4:] != b"PAR1":
        raise source.damaged("Parquet", "its end is missing")
    try:
        footer = _struct(io.BytesIO(source.tail(8 + int.from_bytes(end[:4], "little"))))
        groups = footer[_ROW_GROUPS]
        n_rows = max(footer[_FILE_ROWS], sum(abs(group[_GROUP_ROWS]) for group in groups))
        n_columns = max((len(group[_CHUNKS]) for group in groups), default=1)
        size = sum(abs(c[_CHUNK_FACTS][_UNPACKED_SIZE]) for g in groups for c in g[_CHUNKS])
    except (LookupError, OverflowError, RecursionError, TypeError):
        raise source.damaged("Parquet", "its footer cannot be read") from None
    source.check_shape(n_rows, n_columns)
    source.check_unpacked(size)


def _struct(stream: io.BytesIO) -> dict[int, Any]:
    """Decode a structure in Thrift's compact protocol."""
    fields, number = {}, 0
    while head := stream.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _value(stream, 5)
        fields[number] = kind == 1 if kind in (1, 2) else _value(stream, kind)
    return fields


def _value(stream: io.BytesIO, kind: int) -> Any:
    match kind:
        case 1 | 2 | 3:
            return stream.read(1)[0]
        case 4 | 5 | 6:
            zigzag = _varint(stream)
            return (zigzag >> 1) ^ -(zigzag & 1)
        case 7 | 8:
            return stream.read(8 if kind == 7 else _varint(stream))
        case 9 | 10:
            length, kind = divmod(stream.read(1)[0], 16)
            length = _varint(stream) if length == 15 else length
            return [_value(stream, kind) for _ in range(length)]
        case 12:
            return _struct(stream)
    raise LookupError(kind)


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise OverflowError
