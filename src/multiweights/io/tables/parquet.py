"""Parquet files."""

import io
from typing import Any, BinaryIO

import polars as pl
import polars.selectors as cs

from multiweights.io.sources import Source

_CATEGORIES = cs.categorical() | cs.enum()
_ROW_GROUPS, _UNPACKED_SIZE = 4, 2  # Field numbers in the footer, from parquet.thrift.
_BAD_FOOTER = (LookupError, OverflowError, RecursionError, TypeError)


def read_parquet(source: Source) -> pl.DataFrame:
    """Read a Parquet file into the types that a CSV file gives, without its nested columns."""
    with (
        source.naming_damage("Parquet", pl.exceptions.PolarsError, OSError, *_BAD_FOOTER),
        source.open() as file,
    ):
        rows = pl.scan_parquet(file).select(~(cs.nested() | cs.binary()))
        source.check_shape(rows.select(pl.len()).collect().item(), len(rows.collect_schema()))
        source.check_unpacked(_unpacked_size(file))
        table = rows.collect()
        # Repeats of one long text are stored, and read, as one.
        lengths = table.select(cs.string().str.len_bytes(), _CATEGORIES.cat.len_bytes())
        source.check_unpacked(sum(int(column.cast(pl.Int64).sum()) for column in lengths))
        return table.with_columns(
            cs.float().cast(pl.Float64).fill_nan(None),
            cs.decimal().cast(pl.Float64),
            _CATEGORIES.cast(pl.String),
        )


def _unpacked_size(file: BinaryIO) -> int:
    """From the footer, since polars does not show it and ends the process if memory runs out."""
    file.seek(-8, io.SEEK_END)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), io.SEEK_END)
    footer = _struct(io.BytesIO(file.read()))
    return sum(abs(group[_UNPACKED_SIZE]) for group in footer[_ROW_GROUPS])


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
