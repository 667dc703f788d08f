"""Can a network carry several flows at once? Shortest paths are the oracle.

The easy set holds every routing that delivers the demands; the hard constraints are the links'
capacities. Weight gathers on overloaded links and makes them long, so later routes avoid them.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import dijkstra

import multiweights as mw

SIDE, N_COMMODITIES = 6, 12

# A square grid with a link each way between neighbours.
rng = np.random.default_rng(0)
nodes = np.arange(SIDE**2).reshape(SIDE, SIDE)
first = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()]
second = np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
tails, heads = np.r_[first, second], np.r_[second, first]
link_between = {pair: link for link, pair in enumerate(zip(tails, heads, strict=True))}
capacities = rng.uniform(1, 3, len(tails))
sources, sinks = rng.choice(nodes.size, (2, N_COMMODITIES), replace=False)


def route(demands):
    """Find the total flow on each link, with none over 1% above its capacity."""

    def shortest_paths(weights):
        graph = sparse.csr_array((weights / capacities, (tails, heads)))
        _, previous = dijkstra(graph, indices=sources, return_predecessors=True)
        flow = np.zeros(len(tails))
        for before, source, node, demand in zip(previous, sources, sinks, demands, strict=True):
            while node != source:
                flow[link_between[before[node], node]] += demand
                node = before[node]
        return flow

    # flow / capacity <= 1, turned round to read A @ flow >= b.
    A, b = sparse.diags_array(-1 / capacities), -np.ones(len(tails))
    return mw.oracle_feasibility(A, b, shortest_paths, tol=0.01)


def least_congestion(demands):
    """The exact answer from HiGHS, with a variable for each commodity and link."""
    incidence = sparse.csr_array(np.eye(nodes.size)[:, tails] - np.eye(nodes.size)[:, heads])
    supplies = (np.eye(nodes.size)[sources] - np.eye(nodes.size)[sinks]) * demands[:, None]
    conservation = sparse.block_diag([incidence] * N_COMMODITIES)
    totals = sparse.hstack([sparse.eye_array(len(tails))] * N_COMMODITIES)
    return linprog(
        c=np.r_[np.zeros(totals.shape[1]), 1],
        A_ub=sparse.hstack([totals, -capacities[:, None]]),
        b_ub=np.zeros(len(tails)),
        A_eq=sparse.hstack([conservation, np.zeros((supplies.size, 1))]),
        b_eq=supplies.ravel(),
    ).fun


if __name__ == "__main__":
    for demand in (1.0, 1.5, 2.0):
        demands = np.full(N_COMMODITIES, demand)
        found = route(demands)
        print(
            f"demand {demand}: {found.status} after {found.rounds} rounds; the least congestion is "
            f"from {1 - found.upper:.3f} to {1 - found.lower:.3f} "
            f"(HiGHS: {least_congestion(demands):.3f})"
        )
