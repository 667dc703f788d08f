"""Reading a file or standard input, unpacked under a limit."""

import gzip
import io
import signal
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO

from charset_normalizer import from_bytes

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

# Any file may unpack to the floor, and a larger one to the ratio times its size.
UNPACKED_FLOOR, UNPACKED_RATIO = 128_000_000, 100
CELLS_FLOOR, CELLS_RATIO = 10_000_000, 20
MAX_COLUMNS = 100_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Source:
    """A file's contents or where they lie, its name for messages, and its size as stored."""

    name: str
    contents: bytes | Path
    stored_size: int

    def open(self) -> BinaryIO:
        contents = self.contents
        return io.BytesIO(contents) if isinstance(contents, bytes) else contents.open("rb")

    @property
    def data(self) -> bytes:
        with self.open() as file:
            return file.read()

    def blocks(self) -> Iterator[bytes]:
        """Yield the contents in pieces that cut no character in two."""
        with self.open() as file:
            while block := file.read(1 << 16):
                end = bytearray(block[-2:])
                while not end[-2:].isascii() and (more := file.read(2)):
                    end += more
                yield block + end[2:] if end[2:] else block

    @property
    def head(self) -> bytes:
        return next(self.blocks(), b"")

    @cached_property
    def encoding(self) -> str:
        sample = next((block for block in self.blocks() if not block.isascii()), b"")
        # Data are not prose, so next to nothing is judged by how it looks.
        found = from_bytes(sample, 1, 1, 1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
        if (best := found.best()) is None:
            raise InputError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252")
        return best.encoding

    def text(self) -> str:
        with self.naming_damage("text", UnicodeError):
            return self.data.decode(self.encoding).removeprefix("\ufeff")

    def as_utf8(self) -> "Source":
        return self if self.encoding == "utf_8" else replace(self, contents=self.text().encode())

    @contextmanager
    def naming_damage(self, kind: str, *errors: type[Exception]) -> Iterator[None]:
        """Turn a library's errors, and the panics of those written in Rust, into one message."""
        try:
            yield
        except InputError:
            raise
        except BaseException as error:  # Each library has a panic class of its own.
            if not isinstance(error, errors) and type(error).__name__ != "PanicException":
                raise
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"{self.name} is a damaged {kind} file: {reason}") from None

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

    def check_shape(self, n_rows: int, n_columns: int, already: int = 0) -> None:
        """Refuse a table far larger than its file, before any memory is set aside for it."""
        limit = max(CELLS_FLOOR, CELLS_RATIO * self.stored_size)
        if n_columns > MAX_COLUMNS or already + n_rows * max(n_columns, 1) > limit:
            raise InputError(
                f"{self.name} spans {n_rows:,} rows and {n_columns:,} columns; the limits are "
                f"{MAX_COLUMNS:,} columns and, for a file of its size, {limit:,} cells"
            )


def read_source(source: FilePath) -> Source:
    """Open a file, or read standard input if ``source`` is ``-``, and unpack it if it is gzip."""
    name, path = str(source), Path(source)
    if name != "-" and path.is_file():
        stored = Source(name, path, path.stat().st_size)
    else:
        if hasattr(signal, "siginterrupt"):  # Importing polars makes a waiting read ignore Ctrl-C.
            signal.siginterrupt(signal.SIGINT, True)
        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        stored = Source("standard input" if name == "-" else name, data, len(data))
    if not stored.head.startswith(b"\x1f\x8b"):
        return stored
    with stored.naming_damage("gzip", EOFError, OSError, zlib.error), stored.open() as file:
        return replace(stored, contents=stored.unpack(gzip.GzipFile(fileobj=file)))
