"""A run of boosting on binned rows: its buffers, and the calls that advance it."""

import math
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.spans import LANES
from multiweights._core.threads import run_together
from multiweights.boosting.engine import state
from multiweights.boosting.engine.cuts import Binning
from multiweights.boosting.engine.forest import BLOCK, MOST_LEAVES, Forest
from multiweights.boosting.engine.grids import SIZE, STRIDE, make_grids
from multiweights.boosting.engine.growth import group_size
from multiweights.boosting.engine.rounds import GROW_SPARSE, REWEIGH, round_steps, run_steps
from multiweights.boosting.engine.scan import SCAN_ROOM
from multiweights.boosting.engine.sparse import SparseGrower, most_features
from multiweights.boosting.engine.state import GROUP, Plan, Rows, Sample, Search, Trees
from multiweights.boosting.engine.types import Array, Features
from multiweights.boosting.engine.weights import COPIES, LIGHTEST

ALGORITHMS = {"discrete": state.DISCRETE, "real": state.REAL, "gentle": state.GENTLE}
_MOST_STRETCHES = 48
_STORED_HISTOGRAM_BYTES = 64 << 20
#: Rounds without an edge after which a run that samples gives up.
_PATIENCE = 25
#: Stands in for zero smoothing and zero leaf weight, above the rounding errors of histograms.
_TINY = 1e-8


@dataclass(frozen=True)
class Recipe:
    """How trees are grown and weighed, with every default settled."""

    algorithm: str
    learning_rate: float
    max_depth: int
    max_features: float
    max_bins: int
    subsample: float
    smoothing: float
    min_leaf_weight: float
    weight_cap: float | None
    seed: int

    def has_weight_per_class(self, n_classes: int) -> bool:
        """Whether this is AdaBoost.MH."""
        return n_classes > 2 and self.algorithm != "discrete"


@cache
def _uniforms() -> Floats:
    return np.random.default_rng(0).random(8 * BLOCK)


class Booster:
    """The weights of the training rows, and all that is needed to grow the next tree.

    ``priors`` are the rows' starting weights, with mean 1, and ``base`` the starting scores.
    ``bins`` is an array with a row for each feature, or a CSR matrix with one for each row.
    """

    def __init__(
        self,
        recipe: Recipe,
        binning: Binning,
        bins: Features,
        labels: Array,
        n_classes: int,
        priors: Floats,
        base: Floats,
        n_threads: int,
    ) -> None:
        n, is_sparse = len(labels), not isinstance(bins, np.ndarray)
        grids = make_grids(binning, recipe.max_bins)
        width = LANES * -(-n_classes // LANES) if recipe.has_weight_per_class(n_classes) else 1
        n_channels = 2 * width if width > 1 else n_classes
        n_leaves = min(2**recipe.max_depth, MOST_LEAVES)
        n_chosen = max(1, math.ceil(recipe.max_features * len(grids) - 1e-9))
        if is_sparse:
            n_chosen = min(n_chosen, most_features(grids, n_channels, n * width + bins.nnz))
        # A cache line of padding keeps the histograms of a group from evicting each other.
        shape = (
            min(2 ** (recipe.max_depth - 1), MOST_LEAVES),
            int(grids[:, SIZE].max()) * n_channels + 8,
        )
        stores = not is_sparse and 8 * n_chosen * math.prod(shape) <= _STORED_HISTOGRAM_BYTES
        draw_weight = 0.0 if recipe.subsample == 1 else 1 / recipe.subsample
        is_random = draw_weight > 0 or n_chosen < len(grids) or grids[:, STRIDE].max() > 1
        self._plan = plan = Plan(
            ALGORITHMS[recipe.algorithm],
            n_classes,
            n_channels,
            recipe.max_depth,
            n_chosen,
            stores,
            _PATIENCE if is_random else 1,
            recipe.seed,
            recipe.learning_rate,
            max(recipe.smoothing, _TINY),
            max(recipe.min_leaf_weight, _TINY),
            draw_weight,
            recipe.weight_cap or math.inf,
        )
        weights, self.log_start = _first_weights(labels, priors, base, width)
        n_stretches = 1 if n < 4 * BLOCK else min(_MOST_STRETCHES, 2 * (n // (2 * BLOCK)))
        rows = Rows(
            labels,
            weights.ravel(),
            priors,
            leaves=np.empty(n, np.uint8),
            sums=np.empty((n_stretches, (COPIES if width == 1 else 1) * n_leaves * n_channels)),
            factors=np.zeros((n_leaves, n_channels)),
        )
        # Pages beyond the sample's size are never touched, and so take no memory.
        sample = Sample(
            rows=np.empty(n, np.uint32),
            counts=np.empty(n_stretches, np.int64),
            uniforms=_uniforms(),
            labels=np.empty(n, np.uint32),
            weights=np.empty(n * width),
            bins=np.empty((0 if is_sparse else -(-n_chosen // group_size(width)), n), np.uint32),
            order=np.empty(n, np.uint32),
        )
        search = Search(
            grids,
            chosen=np.empty(len(grids), np.int64),
            nodes=np.empty((n_leaves, 3), np.int64),
            totals=np.empty((n_leaves, n_channels)),
            histograms=np.zeros((n_chosen + GROUP - 1 if stores else n_threads * GROUP, *shape)),
            best=np.empty((n_threads, 4 * MOST_LEAVES)),
        )
        self._counters = np.zeros(state.HALT + 1, np.int64)
        common = np.array(plan[:8], np.int64), np.array(plan[8:], np.float64), self._counters
        self._common, self._sparse = common, None
        if is_sparse:
            self._sparse = SparseGrower(bins, binning.zero_bins, plan, rows, sample, search)
        self._arrays = (
            *common,
            np.empty((0, 0), np.uint8) if is_sparse else bins,
            *rows,
            *sample,
            *search,
            np.empty(n, np.uint32),
            np.empty((n_threads, SCAN_ROOM + n_channels + 8)),
            np.empty((n_threads, BLOCK), np.uint8),
        )
        self._n_threads, self._n_leaves, self._n_outputs = n_threads, n_leaves, len(base)

    @property
    def halt(self) -> int:
        """``RUNNING``, or why no further tree can help."""
        return int(self._counters[state.HALT])

    @property
    def idle_rounds(self) -> int:
        """How many of the latest rounds had no edge."""
        return int(self._counters[state.IDLE_ROUNDS])

    def grow(self, n_rounds: int) -> tuple[Forest, Floats]:
        """Return the next trees, and for each its edge and the log of the weights' shrinkage."""
        size = n_rounds * self._n_leaves
        trees = Trees(
            np.zeros(n_rounds + 1, np.int64),
            np.zeros((size, 4), np.int64),
            np.empty((size, self._n_outputs)),
            np.zeros(size),
            np.empty((n_rounds, 2)),
        )
        self._run(trees, n_rounds, replays=False)
        n_grown = int(self._counters[state.TREE])
        used = (array[: trees.starts[n_grown]].copy() for array in trees[1:4])
        return Forest(trees.starts[: n_grown + 1], *used), trees.history[:n_grown]

    def replay(self, forest: Forest) -> Floats:
        """Update the weights as these trees did, and return the logs of their shrinkages."""
        copies = [np.array(part) for part in vars(forest).values()]
        trees = Trees._make([*copies, np.empty((len(forest), 2))])
        self._run(trees, len(forest), replays=True)
        return trees.history[:, state.LOG_SHRINKAGE]

    def _run(self, trees: Trees, n_rounds: int, *, replays: bool) -> None:
        sparse = self._sparse
        steps = round_steps(self._plan, is_sparse=sparse is not None, replays=replays)
        arrays, run, n_threads = (*trees, *self._arrays), run_steps.compiled, self._n_threads
        self._counters[state.TREE] = 0
        if n_threads == 1 and sparse is None:
            run(np.array(steps), n_rounds, 0, 1, *arrays)
            return

        def run_part(stage: Array, n_parts: int, part: int) -> None:
            run(stage, 1, part, n_parts, *arrays)

        groups = groupby(steps, lambda step: (step <= REWEIGH, step == GROW_SPARSE))
        stages = [(np.array(list(group)), *kind) for kind, group in groups]
        for _ in range(n_rounds):
            for stage, is_shared, is_apart in stages:
                if sparse and is_apart:
                    sparse.grow(*self._common, trees, replays)
                    continue
                n_parts = n_threads if is_shared else 1
                run_together(partial(run_part, stage, n_parts), range(n_parts))
            if self.halt:
                return


def _first_weights(labels: Array, priors: Floats, base: Floats, width: int) -> tuple[Floats, float]:
    """The weights after the starting scores, with mean row 1, and the log of their shrinkage."""
    if width > 1:
        table = np.zeros((len(base), width))
        table[:, : len(base)] = np.exp(base * (1 - 2 * np.eye(len(base)))) / len(base)
    else:
        table = np.exp(np.r_[base, -base] if len(base) == 1 else -base)[:, None]
    weights = table[labels]
    weights *= priors[:, None]
    shrinkage = float(weights.sum()) / len(labels)
    weights /= shrinkage
    weights += LIGHTEST
    return weights, math.log(shrinkage)
