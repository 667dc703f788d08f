"""Drawing the rows that choose a tree's splits.

A row lighter than ``draw_weight`` is drawn with probability weight / ``draw_weight``, and then
counts for ``draw_weight``; the heavier ones are all taken. So histograms are unbiased, and the
work goes where the weight is.
"""

from multiweights._core.compact import compile_compactly
from multiweights._core.jit import jitable
from multiweights.boosting.engine.forest import BLOCK
from multiweights.boosting.engine.state import Plan, Rows, Sample, random_below
from multiweights.boosting.engine.weights import row_weight, stretch


@jitable
def draw(plan: Plan, rows: Rows, width: int, sample: Sample, round_: int, index: int) -> None:
    """List the rows drawn from a stretch, at the start of its own part of ``sample.rows``."""
    start, stop = stretch(len(rows.labels), len(rows.sums), index)
    drawn, count = sample.rows[start:], 0
    for first in range(start, stop, BLOCK):
        offset = random_below(len(sample.uniforms) - BLOCK, plan.seed, round_, -1 - first)
        uniforms, weights = sample.uniforms[offset:], rows.weights[first * width :]
        for i in range(min(BLOCK, stop - first)):
            drawn[count] = first + i
            count += row_weight(weights, i, width) > uniforms[i] * plan.draw_weight
    sample.counts[index] = count


@jitable
def collect(plan: Plan, rows: Rows, width: int, sample: Sample) -> int:
    """Put the drawn rows, their labels and their weights side by side. Return how many."""
    compile_compactly()
    n_drawn = 0
    for index in range(len(sample.counts)):
        drawn = sample.rows[stretch(len(rows.labels), len(rows.sums), index)[0] :]
        for i in range(sample.counts[index]):
            row, place = drawn[i], n_drawn + i
            sample.rows[place], sample.labels[place] = row, rows.labels[row]
            sample.order[place] = place
            if width == 1:
                sample.weights[place] = max(rows.weights[row], plan.draw_weight)
            else:
                boost = max(1.0, plan.draw_weight / row_weight(rows.weights, row, width))
                source, out = rows.weights[row * width :], sample.weights[(n_drawn + i) * width :]
                for k in range(width):
                    out[k] = source[k] * boost
        n_drawn += sample.counts[index]
    return n_drawn
