"""MPS files, which HiGHS's parser reads for us."""

import re
import tempfile
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.errors import InputError
from multiweights._core.extras import require_extra
from multiweights.io.lp_model import LinearProgram
from multiweights.io.sources import Source

# HiGHS minimises in spite of two of these: "OBJSENSE MAXIMIZE" on one line, and PuLP's comment.
_SENSE = re.compile(rb"^(?:OBJSENSE\s+|\*SENSE:)(MAX|MIN)", re.IGNORECASE | re.MULTILINE)
_ROWS = re.compile(rb"^[ \t]*ROWS\s*$", re.IGNORECASE | re.MULTILINE)
_END = re.compile(rb"(?s:.*)\n[ \t]*ENDATA", re.IGNORECASE)
# It skips, in silence, a line's second row if its value is missing.
_NO_VALUE = re.compile(rb"\n[ \t]++\S++[ \t]++\S++[ \t]++[-+.\d]\S*+[ \t]++([A-Za-z]\S*+)[ \t]*+\n")
# It reads on after these warnings, and would hand over another problem than the one meant.
_FAULT = re.compile("ERROR|ignored|same name")


def is_mps(file: Source) -> bool:
    return not file.head.lstrip()[:1].isdigit() and _ROWS.search(_text(file)) is not None


def _text(file: Source) -> bytes:
    text = file.data.removeprefix(BOM_UTF8)
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def parse_mps(file: Source) -> LinearProgram:
    """Read fixed or free MPS from a UTF-8 file."""
    require_extra("mps")
    import highspy

    name, text = file.name, _text(file)
    rows = _ROWS.search(text)
    if rows is None or not _END.match(text, rows.end()):
        raise InputError(f"{name} is cut short, or is not MPS: it needs ROWS and ENDATA lines")
    if lacking := _NO_VALUE.search(text, rows.end()):
        line, row = text.count(b"\n", 0, lacking.end()), lacking[1].decode()
        raise InputError(f"{name}, line {line}: {row[:40]!r} has no value")
    model = _load(highspy.Highs(), text, name)
    if model.hessian_.dim_:
        raise InputError(f"{name} has a quadratic objective, so it is not an LP")
    lp, kinds = model.lp_, highspy.HighsVarType
    integrality = lp.integrality_
    if {kinds.kSemiContinuous, kinds.kSemiInteger} & set(integrality):
        raise InputError(f"{name} has semi-continuous variables, so it is not an LP")
    entries, senses = lp.a_matrix_, _SENSE.findall(text, 0, rows.start())
    stated = senses[-1].upper() == b"MAX" if senses else lp.sense_ == highspy.ObjSense.kMaximize
    return LinearProgram(
        matrix=sparse.csc_array(
            (
                np.array(entries.value_),
                np.array(entries.index_, np.int32),
                np.array(entries.start_, np.int32),
            ),
            shape=(lp.num_row_, lp.num_col_),
        ),
        row_lower=np.array(lp.row_lower_),
        row_upper=np.array(lp.row_upper_),
        costs=np.array(lp.col_cost_),
        lower=np.array(lp.col_lower_),
        upper=np.array(lp.col_upper_),
        maximise=stated,
        offset=lp.offset_,
        n_integers=integrality.count(kinds.kInteger),
        row_names=lp.row_names_,
        column_names=lp.col_names_,
    )


def _load(highs: Any, text: bytes, name: str) -> Any:
    messages: list[str] = []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", 1e-12)  # The least that it allows.
    highs.setOptionValue("large_matrix_value", np.inf)
    highs.cbLogging.subscribe(lambda event: messages.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        # It takes only a path, and tells the format by the path's ending.
        path = Path(folder) / "model.mps"
        path.write_bytes(text)
        status = highs.readModel(str(path))
    faults = [m for m in messages if m.startswith(("ERROR", "WARNING")) and _FAULT.search(m)]
    if faults or status.name == "kError":
        fault = faults[0].split(":", 1)[1].replace(str(path), "it") if faults else "it is damaged"
        raise InputError(f"cannot read {name} as MPS: {fault.strip().removesuffix(': ignored')}")
    return highs.getModel()
