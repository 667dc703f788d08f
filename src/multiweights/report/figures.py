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
    kinds = ("png", "svg", "pdf")
    if kind not in kinds:
        raise InputError(unknown("kind of picture", kind, kinds))
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=120)
    return image.getvalue()


def save_figure(figure: "Figure", path: FilePath) -> None:
    """Write a PNG, SVG or PDF file, by the name's ending, atomically."""
    image = render(figure, Path(path).suffix.lower().removeprefix(".") or "png")
    with replacing(path) as file:
        file.write(image)
