"""Pieces of an HTML page. Each takes plain text and escapes it; the page runs no script."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from multiweights._core.text import cell_text, printable
from multiweights.report.figures import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2026; background: white;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #d5d8dc }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; border-bottom: 1px solid #eceef0 }
summary { cursor: pointer; margin: .6rem 0 }
"""


def element(tag: str, text: object) -> str:
    return f"<{tag}>{escape(printable(text))}</{tag}>"


def bullets(items: Iterable[object]) -> str:
    return f"<ul>{''.join(element('li', item) for item in items)}</ul>"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A table with numbers to the right; nothing if it has no rows."""
    is_number = [any(isinstance(row[j], int | float) for row in rows) for j in range(len(header))]
    sides = ["right" if number else "left" for number in is_number]

    def line(tag: str, cells: Sequence[object]) -> str:
        pairs = zip(sides, map(cell_text, cells), strict=True)
        inner = (f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for side, text in pairs)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table>{line('th', header)}{body}</table>" if rows else ""


def folded(title: str, markup: str) -> str:
    return f"<details>{element('summary', title)}{markup}</details>"


def image(figure: "Figure", description: str) -> str:
    data = base64.b64encode(render(figure)).decode()
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{data}"></p>'


def page(title: str, markup: Iterable[str]) -> str:
    """A whole page that loads nothing from anywhere."""
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{element('title', title)}<style>{_STYLE}</style>"
    )
    body = "\n".join([element("h1", title), *markup])
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'
