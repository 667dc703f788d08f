"""A combination as HTML: the notebook's view, and the report."""

from collections.abc import Iterator

from multiweights.forecast.results.plots import BySeries, available, plot
from multiweights.forecast.results.summary import SCORE_HEADER, Summary
from multiweights.forecast.results.timeline import Timeline
from multiweights.io.atomic import FilePath, replacing
from multiweights.report import html

_MOST_LISTED = 1000
_TITLES = {
    "scores": "Scores",
    "weights": "Weights over time",
    "loss": "Cumulative loss",
    "regret": "Regret",
    "series": "Series that gained and lost most",
}


def summary_html(summary: Summary) -> str:
    scores = html.table(SCORE_HEADER, summary.score_rows())
    return html.element("p", summary.headline) + scores + html.bullets(summary.notes)


def _sections(summary: Summary, timeline: Timeline, by_series: BySeries) -> Iterator[str]:
    yield summary_html(summary)
    for kind in available(summary):
        yield html.element("h2", _TITLES[kind])
        yield html.image(plot(kind, summary, timeline, by_series), _TITLES[kind])
        if kind == "scores":
            yield html.folded(
                "Every score", html.table(SCORE_HEADER, summary.score_rows(_MOST_LISTED))
            )
        if kind == "regret" and summary.why_no_bound:
            yield html.element("p", f"No bound is drawn, as {summary.why_no_bound}.")
    clipped, missing = summary.tally.clipped, summary.tally.missing
    rows = [
        (name, clipped[name], missing[name])
        for name, _ in (clipped + missing).most_common(_MOST_LISTED)
    ]
    yield html.element("h2", "Clipped and missing forecasts")
    yield html.table(("expert", "clipped", "missing"), rows) or html.element(
        "p", "There were none."
    )


def write_report(path: FilePath, summary: Summary, timeline: Timeline, by_series: BySeries) -> None:
    title = f"Combined forecasts of {summary.settings.target}"
    text = html.page(title, _sections(summary, timeline, by_series))
    with replacing(path) as file:
        file.write(text.encode())
