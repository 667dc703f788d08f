"""Reading a file or standard input, unpacked under a limit."""

import gzip
import io
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

# Any file may unpack to the floor, and a larger one to this many times its size.
UNPACKED_FLOOR = 128_000_000
UNPACKED_RATIO = 100


@dataclass(frozen=True)
class Source:
    """A file's contents, its name for messages, and its size as it was stored."""

    name: str
    data: bytes
    stored_size: int

    @property
    def limit(self) -> int:
        """The most bytes that the file may unpack to."""
        return max(UNPACKED_FLOOR, UNPACKED_RATIO * self.stored_size)

    def check_unpacked(self, size: int) -> None:
        """Refuse the file if it unpacks to too many bytes."""
        if size > self.limit:
            raise InputError(
                f"{self.name} unpacks to more than {self.limit:,} bytes, the limit for a file of "
                "its size; if it is genuine, save it uncompressed"
            )

    def text(self) -> str:
        """Decode UTF-8, UTF-16 or Windows-1252."""
        match = charset_normalizer.from_bytes(
            self.data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252")
        return str(match)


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
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed.data)) as stream:
            while block := stream.read(1 << 20):
                packed.check_unpacked(unpacked.tell() + len(block))
                unpacked.write(block)
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{packed.name} is a damaged gzip file: {error}") from None
    return unpacked.getvalue()
