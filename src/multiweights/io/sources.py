"""Reading a file or standard input, unpacked under a limit."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

# Any file may unpack to the floor, and a larger one to the ratio times its size.
UNPACKED_FLOOR, UNPACKED_RATIO = 128_000_000, 100
CELLS_FLOOR, CELLS_RATIO = 10_000_000, 20
MAX_COLUMNS = 100_000
_LEFT_ON_DISK = 1 << 18


@dataclass(frozen=True)
class Source:
    """A file's contents or where they lie, its name for messages, and its size as stored."""

    name: str
    contents: bytes | Path
    stored_size: int

    def holding(self, contents: bytes) -> "Source":
        """The same file, unpacked or rewritten."""
        return replace(self, contents=contents)

    def open(self) -> BinaryIO:
        contents = self.contents
        return io.BytesIO(contents) if isinstance(contents, bytes) else contents.open("rb")

    @property
    def size(self) -> int:
        return len(self.contents) if isinstance(self.contents, bytes) else self.stored_size

    @property
    def data(self) -> bytes:
        with self.open() as file:
            return file.read()

    def blocks(self) -> Iterator[bytes]:
        """Yield the contents in pieces that end with a line."""
        with self.open() as file:
            while block := file.read(1 << 16) + file.readline():
                yield block

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(), b"")

    def tail(self, size: int) -> bytes:
        with self.open() as file:
            file.seek(max(0, self.size - size))
            return file.read()

    def text(self) -> str:
        """Decode UTF-8, UTF-16 or Windows-1252."""
        from charset_normalizer import from_bytes

        # Tables are not prose, so no reading is dropped or preferred for how it looks.
        order = ["ascii", "utf_16", "utf_8", "cp1252"]
        found = from_bytes(self.data, cp_isolation=order, threshold=1e9, preemptive_behaviour=False)
        match = min(found, key=lambda match: order.index(match.encoding), default=None)
        if match is None or str(match).count("\0", 0, 100) > 2:
            raise InputError(
                f"{self.name} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark"
            )
        return str(match)

    def as_utf8(self) -> "Source":
        return self.holding(self.text().encode())

    def begins_as_utf8(self) -> bool:
        """Whether a reader that checks UTF-8 for itself may try the file undecoded."""
        return b"\0" not in self.head and "\ufffd" not in self.head.decode(errors="replace")

    def damaged(self, kind: str, problem: object) -> InputError:
        """The error for a file that a library could not read."""
        reason = str(problem).partition("\n")[0][:200]
        return InputError(f"{self.name} is a damaged {kind} file: {reason}")

    def unpack(self, stream: IO[bytes] | gzip.GzipFile, already: int = 0) -> bytes:
        """Read a compressed stream of this file, and stop as soon as it passes the limit."""
        unpacked = io.BytesIO()
        while block := stream.read(1 << 20):
            self.check_unpacked(already + unpacked.tell() + len(block))
            unpacked.write(block)
        return unpacked.getvalue()

    def check_unpacked(self, size: int) -> None:
        """Refuse the file if it unpacks to too many bytes."""
        limit = max(UNPACKED_FLOOR, UNPACKED_RATIO * self.stored_size)
        if size > limit:
            raise InputError(
                f"{self.name} unpacks to more than {limit:,} bytes, the limit for a file of "
                "its size; if it is genuine, save it uncompressed"
            )

    @property
    def cell_limit(self) -> int:
        return max(CELLS_FLOOR, CELLS_RATIO * self.stored_size)

    def check_shape(self, n_rows: int, n_columns: int, already: int = 0) -> None:
        """Refuse a table far larger than its file, before any memory is set aside for it."""
        if n_columns > MAX_COLUMNS or already + n_rows * max(n_columns, 1) > self.cell_limit:
            raise InputError(
                f"{self.name} spans {n_rows:,} rows and {n_columns:,} columns; the limits are "
                f"{MAX_COLUMNS:,} columns and, for a file of its size, {self.cell_limit:,} cells"
            )


def read_source(source: FilePath) -> Source:
    """Open a file, or read standard input if ``source`` is ``-``, and unpack it if it is gzip."""
    name, path = str(source), Path(source)
    if name != "-" and path.is_file() and (size := path.stat().st_size) > _LEFT_ON_DISK:
        stored = Source(name, path, size)
    else:
        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        stored = Source("standard input" if name == "-" else name, data, len(data))
    return stored.holding(_gunzip(stored)) if stored.head.startswith(b"\x1f\x8b") else stored


def _gunzip(packed: Source) -> bytes:
    try:
        with packed.open() as file, gzip.open(file) as stream:
            return packed.unpack(stream)
    except (EOFError, OSError, zlib.error) as error:
        raise packed.damaged("gzip", error) from None
