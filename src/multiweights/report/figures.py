"""Figures in one style. They never touch pyplot, so they work in threads and without a screen."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from multiweights._core.errors import InputError
from multiweights._core.extras import require_extra
from multiweights._core.text import printable, unknown
from multiweights.io.atomic import FilePath, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_LABEL = 40
_FORMATS = ("png", "svg", "pdf")


def new_figure(
    n_rows: int = 1, n_columns: int = 1, size: tuple[float, float] = (8.0, 4.0)
) -> "tuple[Figure, list[Axes]]":
    """A figure of ``size`` inches, and its axes row by row. A notebook shows it as it is."""
    require_extra("plot")
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(n_rows, n_columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25, linewidth=0.6)
        panel.set_axisbelow(True)
    vars(figure)["_repr_png_"] = lambda: render(figure)
    return figure, axes


def label(name: object) -> str:
    """A user's name as a label: shortened, never read as mathematics or hidden from a legend."""
    text = printable(name)
    if len(text) > _LONGEST_LABEL:
        text = text[: _LONGEST_LABEL - 1] + "…"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def render(figure: "Figure", kind: str = "png") -> bytes:
    """The figure as the bytes of an image file."""
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=120)
    return image.getvalue()


def picture_format(path: FilePath) -> str:
    """The format that a name promises. A name without an ending is PNG."""
    kind = Path(path).suffix.lower().removeprefix(".") or "png"
    if kind not in _FORMATS:
        raise InputError(unknown("kind of picture", kind, _FORMATS))
    return kind


def save_figure(figure: "Figure", path: FilePath) -> None:
    """Write a PNG, SVG or PDF file, by the name's ending, atomically."""
    image = render(figure, picture_format(path))
    with replacing(path) as file:
        file.write(image)
