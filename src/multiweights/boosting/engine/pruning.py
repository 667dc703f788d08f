"""The same model with only the features and edges that it uses, which is quicker to apply."""

from dataclasses import replace

import numpy as np

from multiweights.boosting.engine.bins import Binner
from multiweights.boosting.engine.cuts import Binning
from multiweights.boosting.engine.forest import FEATURE, LOW, WIDTH, Forest


def pruned(binning: Binning, forest: Forest) -> tuple[Binner, Forest]:
    splits = forest.splits.copy()
    is_split = np.ones(len(splits), np.bool_)
    is_split[forest.starts[:-1]] = False
    numeric = np.flatnonzero(is_split & ~binning.is_categorical[splits[:, FEATURE]])
    feature, low = splits[numeric, FEATURE], splits[numeric, LOW]
    first, n_edges = binning.edge_starts[feature], np.diff(binning.edge_starts)[feature]
    # Both ends of a range, as the bins just before them. Edge e follows bin e + 1.
    ends = np.stack([low - 1, low + splits[numeric, WIDTH]])
    is_used = np.zeros(len(binning.edges), np.bool_)
    is_used[(first + ends - 1)[(ends >= 1) & (ends <= n_edges)]] = True
    used_before = np.concatenate([[0], np.cumsum(is_used)])
    new_ends = used_before[first + np.clip(ends, 0, n_edges)] - used_before[first]
    new_ends = np.where(ends < 1, ends, np.where(ends > n_edges, 255, new_ends))
    # A range that starts past the last bin stays out of reach.
    splits[numeric, LOW] = new_low = np.minimum(new_ends[0] + 1, 255)
    splits[numeric, WIDTH] = new_ends[1] - new_low
    edges, edge_starts = binning.edges[is_used], used_before[binning.edge_starts]
    columns, splits[is_split, FEATURE] = np.unique(splits[is_split, FEATURE], return_inverse=True)
    binner = Binner(replace(binning, edges=edges, edge_starts=edge_starts), columns)
    return binner, replace(forest, splits=splits)
