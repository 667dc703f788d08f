"""Reading a file or standard input, unpacked under a limit."""

import gzip
import io
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

# Any file may unpack to the floor, and a larger one to the ratio times its size.
BYTES_FLOOR, BYTES_RATIO = 128_000_000, 100
CELLS_FLOOR, CELLS_RATIO = 10_000_000, 20
MAX_COLUMNS = 100_000
_CONTROLS = bytes([*range(9), *range(14, 27)])


@dataclass(frozen=True)
class Source:
    """A file's contents, its name for messages, and its size as it was stored."""

    name: str
    data: bytes
    stored_size: int

    def text(self) -> str:
        """Decode UTF-8, UTF-16 or Windows-1252."""
        return self.utf8().decode()

    def utf8(self) -> bytes:
        """The text as UTF-8, without a byte-order mark."""
        data = self.data
        if not data.isascii():
            from charset_normalizer import from_bytes

            # Tables are not prose, so no reading is dropped or preferred for how it looks.
            order = ["utf_16", "utf_8", "cp1252"]
            matches = from_bytes(
                data, cp_isolation=order, threshold=1e9, preemptive_behaviour=False
            )
            match = min(matches, key=lambda m: order.index(m.encoding), default=None)
            if match is None:
                raise self._not_text()
            data = data if match.encoding == "utf_8" and not match.bom else str(match).encode()
        if len(data[:1000].translate(None, _CONTROLS)) < 0.95 * len(data[:1000]) - 2:
            raise self._not_text()
        return data

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark"
        )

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
        limit = max(BYTES_FLOOR, BYTES_RATIO * self.stored_size)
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
    """Read a file, or standard input if ``source`` is ``-``, and unpack it if it is gzip."""
    if str(source) == "-":
        name, data = "standard input", sys.stdin.buffer.read()
    else:
        name, data = str(source), Path(source).read_bytes()
    stored = Source(name, data, len(data))
    return Source(name, _gunzip(stored), len(data)) if data.startswith(b"\x1f\x8b") else stored


def read_bytes(source: FilePath) -> bytes:
    """The contents of a file or of standard input (``-``), with gzip unpacked."""
    return read_source(source).data


def read_text(source: FilePath) -> str:
    """The same as text, without a byte-order mark. Line ends stay as they are."""
    return read_source(source).text()


def _gunzip(packed: Source) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed.data)) as stream:
            return packed.unpack(stream)
    except (EOFError, OSError, zlib.error) as error:
        raise packed.damaged("gzip", error) from None
