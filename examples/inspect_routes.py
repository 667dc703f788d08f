"""A game with over 10^13 strategies for one side.

A smuggler crosses a grid of one-way roads from corner to corner. An inspector waits on one road,
and catches whoever passes with a chance that depends on the road. The smuggler's routes are never
listed: its best response is a shortest path.
"""

from math import comb

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import multiweights as mw


def make_roads(side, seed=0):
    """Each road's start, end and chance of a catch. Catching is hard near the two corners."""
    places = np.arange(side * side).reshape(side, side)
    starts = np.concatenate([places[:, :-1].ravel(), places[:-1].ravel()])
    ends = np.concatenate([places[:, 1:].ravel(), places[1:].ravel()])
    steps = starts // side + starts % side
    width = np.minimum(steps + 1, 2 * side - 2 - steps)
    return starts, ends, np.random.default_rng(seed).uniform(0.5, 1, len(starts)) * width / side


def make_smuggler(starts, ends, chances):
    road_between = {pair: road for road, pair in enumerate(zip(starts, ends, strict=True))}
    goal = ends.max()

    def safest_route(inspected):
        risks = sparse.csr_array((inspected * chances, (starts, ends)), (goal + 1, goal + 1))
        _, before = dijkstra(risks, indices=0, return_predecessors=True)
        place, route = goal, []
        while place:
            route.append(road_between[before[place], place])
            place = before[place]
        payoffs = np.zeros(len(chances))
        payoffs[route] = chances[route]
        return route[::-1], payoffs

    return safest_route


if __name__ == "__main__":
    side = 25
    starts, ends, chances = make_roads(side)
    game = mw.solve_oracle_game(make_smuggler(starts, ends, chances), len(chances))
    print(f"{len(chances):,} roads against {comb(2 * side - 2, side - 1):,} routes: {game.status}")
    print(f"The smuggler is caught with probability {game.lower:.9f} to {game.upper:.9f}.")
    print(f"It mixes {len(game.responses)} routes, found in {game.calls:,} shortest paths.")
    print(f"The inspector watches {np.count_nonzero(game.row_strategy > 1e-6)} roads.")
