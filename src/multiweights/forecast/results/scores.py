"""How the blend did, beside the mean, the median, each expert and the best fixed blend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.forecast.results.judge import BLEND, FIRST_EXPERT, MEAN, MEDIAN


@dataclass(frozen=True)
class Score:
    name: str
    kind: str  #: "blend", "baseline", "hindsight" or "expert".
    loss: float  #: The mean over the rows in which it is present.
    ratio: float  #: The blend's loss over this one's, on those rows.
    rows: int

    @property
    def hindsight(self) -> bool:
        return self.kind == "hindsight"

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"hindsight": self.hindsight}


def as_columns(scores: Sequence[Score]) -> dict[str, Any]:
    rows = [score.as_dict() for score in scores]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return columns | {name: np.array(columns[name]) for name in ("loss", "ratio")}


def best_expert(experts: Sequence[str], totals: Floats) -> tuple[str | None, float]:
    """The expert to which the blend has the most regret, and that regret."""
    own, blend, counts = totals[:, FIRST_EXPERT:]
    usable = np.flatnonzero((counts > 0) & (own < np.inf))
    if not len(usable):
        return None, 0.0
    best = usable[np.argmax(blend[usable] - own[usable])]
    return experts[best], float(blend[best] - own[best])


def tabulate(experts: Sequence[str], totals: Floats, best_convex: float | None) -> list[Score]:
    """The table of scores: the blend, the baselines, and the experts from best to worst."""

    def score(name: str, kind: str, own: float, blend: float, count: float) -> Score:
        ratio = blend / own if own else 1.0 if blend == own and count else math.nan
        return Score(name, kind, own / count if count else math.nan, ratio, int(count))

    columns = totals.T.tolist()
    scores = [score("blend", "blend", *columns[BLEND])]
    scores += [
        score("mean", "baseline", *columns[MEAN]),
        score("median", "baseline", *columns[MEDIAN]),
    ]
    each = [score(name, "expert", *columns[FIRST_EXPERT + i]) for i, name in enumerate(experts)]
    each.sort(key=lambda expert: (expert.rows == 0, expert.loss))
    if best_convex is not None:
        scores.append(score("best convex blend", "hindsight", best_convex, *columns[BLEND][1:]))
    throughout = [expert for expert in each if expert.rows == scores[0].rows > 0]
    scores += [Score("best expert", "hindsight", e.loss, e.ratio, e.rows) for e in throughout[:1]]
    return scores + each
