"""Measuring a workbook before it is read.

The reader sets aside a full rectangle of cells and copies shared text into each, and it ends the
process if memory runs out. So one stray cell in a far corner must be found beforehand.
"""

import re
import sys
import zipfile
from collections import Counter
from string import ascii_letters, digits

from multiweights._core.errors import InputError
from multiweights.io.npz import ZIP_DAMAGE
from multiweights.io.sources import Source

# Patterns, since an XML parser here would take several times as long as the reading itself.
# A tag that closes itself is an empty cell or row, which has only a style and takes no room.
_PLACE = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]*[0-9]+)[^<>]*+(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"c(?<=[<:]c)(?! r=)[\s/>]")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*+>\s*<[\w:]+>([0-9]{1,12})""")
_SHARED_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']([0-9]{1,20})""")


def check_workbook_size(source: Source) -> None:
    """Refuse a workbook that unpacks to too many bytes or cells."""
    parts = _parts(source)
    if "xl/workbook.xml" not in parts:
        raise InputError(f"{source.name} is a zip file but no .xlsx workbook; save it as CSV")
    shared = parts.get("xl/sharedstrings.xml", b"")
    if any(int(count) > len(shared) for count in _SHARED_COUNT.findall(shared)):
        raise InputError(f"{source.name} is damaged: it declares more texts than it holds")
    lengths = [len(text) for text in re.split(rb"</(?:\w+:)?si>", shared)]
    n_cells = copied = 0
    for xml in parts.values():
        if b"sheetData" in xml:
            n_rows, n_columns = _extent(xml)
            source.check_shape(n_rows, n_columns, already=n_cells)
            n_cells += n_rows * n_columns
            uses = Counter(map(int, _SHARED_TEXT.findall(xml)))
            copied += sum(n * lengths[i] for i, n in uses.items() if i < len(lengths))
    source.check_unpacked(copied)


def _parts(source: Source) -> dict[str, bytes]:
    parts, size = {}, 0
    with source.naming_damage(".xlsx", *ZIP_DAMAGE), source.open() as file:
        archive = zipfile.ZipFile(file)
        for member in archive.infolist():
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed as no spreadsheet does")
            member.file_size = sys.maxsize  # Believe the contents, not the declared size.
            parts[member.filename.lower()] = part = source.unpack(archive.open(member), size)
            size += len(part)
    return parts


def _extent(xml: bytes) -> tuple[int, int]:
    """Upper bounds on a sheet's rows and columns. Those that give no place follow the last."""
    places = b" ".join(_PLACE.findall(xml))
    rows = set(places.translate(None, ascii_letters.encode()).split())
    columns = set(places.translate(None, digits.encode()).split())
    n_rows = max((int(row.lstrip(b"0")[:12] or 0) for row in rows), default=0)
    n_columns = max(map(_column_number, columns), default=0)
    if _UNPLACED_CELL.search(xml):
        n_rows += xml.count(b"row")
        n_columns += max(len(_UNPLACED_CELL.findall(row)) for row in xml.split(b"row>"))
    return n_rows, n_columns


def _column_number(letters: bytes) -> int:
    return sum(26**k * (letter % 32) for k, letter in enumerate(letters[:-9:-1]))
