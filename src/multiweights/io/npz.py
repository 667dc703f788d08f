"""Reading ``.npz`` files without trusting the sizes that they declare."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

#: What reading a damaged zip archive can raise.
ZIP_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)
_DAMAGE = (*ZIP_DAMAGE, SyntaxError, TokenError, TypeError)  # NumPy parses each array's header.


def read_npz(path: FilePath, max_bytes: int) -> dict[str, NDArray[Any]]:
    """Read every array, unless they unpack to more than ``max_bytes``. Never loads a pickle."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                size = sum(member.file_size for member in members)
                if size > max_bytes:
                    raise ValueError(f"it unpacks to {size:,} bytes; the limit is {max_bytes:,}")
                return {m.filename.removesuffix(".npy"): _read_member(archive, m) for m in members}
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, or not a file of this kind: {error}") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename!r} is compressed in a way that NumPy does not write")
    npy = np.lib.format
    with archive.open(member) as stream:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise ValueError(f"{member.filename!r} holds Python objects, which are never loaded")
        if math.prod(shape) * max(1, dtype.itemsize) != member.file_size - stream.tell():
            raise ValueError(f"{member.filename!r} declares shape {shape} but holds another size")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
