"""Newton steps from a rough equilibrium, on a working set that follows the support.

The rough strategies are moved onto a point near the end of the central path, which saves half of
the steps. After each step, strategies that are plainly idle leave, and those about to pay join.
A step that lets an outsider pay much more than the members is taken again, with it among them.
"""

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.games.interior import Point, central_path
from multiweights.games.record import Profile, Record
from multiweights.games.subgames import Subgame

_MOST_STEPS = 50
_SLACKS_IN_A_UNIT = 20
_WORTHWHILE_SHRINKING = 0.85
# An undecided strategy has equal weight and slack, each in its own unit. These compare its slack
# with the rough gap, and with the slacks of strategies that join, leave, or upset the path.
_START, _JOIN, _LEAVE, _UPSET = 0.7, 3.0, 7.0, 6.0


class _Side:
    """One player's part. The arrays cover all its strategies, in the working set or not."""

    def __init__(self, members: Ints, weights: Floats, slacks: Floats, slack_unit: float) -> None:
        self.members, self._weights, self._slacks = members, np.zeros(len(weights)), slacks
        self._weights[members] = weights[members]
        self._weight_per_slack = float(np.square(weights).sum()) / slack_unit
        self._before, self._leave = (self._weights, self._slacks), _LEAVE
        self._has_returned = np.zeros(len(weights), bool)

    @property
    def weights(self) -> Floats:
        return self._weights[self.members]

    @property
    def slacks(self) -> Floats:
        return self._slacks[self.members]

    @property
    def violation(self) -> float:
        """How much more than the members the best outsider would earn."""
        return max(0.0, -float(self._slacks.min()))

    def product_at(self, undecided_slack: float) -> float:
        return undecided_slack**2 * self._weight_per_slack

    def centre(self, which: Ints, product: float) -> None:
        """Move to ``weight * slack == product``, keeping the lead of the weight over the slack."""
        ratio = self._weight_per_slack
        lead = self._weights[which] - ratio * self._slacks[which]
        larger = (abs(lead) + np.sqrt(lead**2 + 4 * ratio * product)) / 2
        self._weights[which] = np.where(lead > 0, larger, ratio * product / larger)
        self._slacks[which] = product / self._weights[which]

    def move_to(self, weights: Floats, slacks: Floats, all_slacks: Floats) -> None:
        self._before = self._weights, self._slacks
        self._weights, self._slacks = np.zeros(len(all_slacks)), all_slacks
        self._weights[self.members], self._slacks[self.members] = weights, slacks

    def undo(self, product: float) -> Ints:
        """Take back the last move, and be slower to drop anyone. Return the next working set."""
        wanted = np.union1d(self.members, self.wanted(product))
        self._weights, self._slacks = self._before
        self._leave *= 3
        return wanted

    def wanted(self, product: float) -> Ints:
        """The next working set."""
        weights, slacks, ratio = self._weights, self._slacks, self._weight_per_slack
        undecided = np.sqrt(product / ratio)
        is_idle = (slacks > self._leave * undecided) & (ratio * slacks > self._leave**2 * weights)
        is_idle[np.argmax(weights)] = False
        stays = self._has_returned | ~is_idle
        return np.flatnonzero(np.where(weights > 0, stays, slacks < _JOIN * undecided))

    def admit(self, members: Ints, product: float) -> None:
        joining = np.setdiff1d(members, self.members, assume_unique=True)
        self.members, self._has_returned[joining] = members, True
        self.centre(joining, product)


def track_support(record: Record, subgame: Subgame, rough: Profile) -> Subgame:
    """Offer ever better strategies. If progress fails, return the last working set."""
    sides = rows, columns = _sides(record, subgame, rough)
    product = min(side.product_at(_START * rough.gap) for side in sides)
    for side in sides:
        side.centre(side.members, product)
    u = w = rough.value
    last_round = record.rounds + _MOST_STEPS
    while True:
        start = Point.of(rows.weights, columns.slacks, w, columns.weights, rows.slacks, u)
        for point in central_path(record.payoffs.block(*subgame), record.check_time, start):
            profile = subgame.offer(record, point.x, point.y)
            if record.rounds >= last_round:
                return subgame
            rows.move_to(point.x, point.s, point.u - profile.gains)
            columns.move_to(point.y, point.t, profile.costs - point.w)
            upset = max(side.product_at(side.violation / _UPSET) for side in sides)
            if upset > (reached := float(point.products.mean())):
                wanted = Subgame(*(side.undo(product) for side in sides))
                break
            u, w, product = point.u, point.w, reached
            wanted = Subgame(*(side.wanted(product) for side in sides))
            if upset or wanted.work < _WORTHWHILE_SHRINKING * subgame.work:
                break
        else:
            return subgame
        subgame = wanted
        for side, members in zip(sides, subgame, strict=True):
            side.admit(members, product)


def _sides(record: Record, subgame: Subgame, rough: Profile) -> list[_Side]:
    """A slack's unit is how far payoffs move when each weight changes by its own size.

    In a game of nearly low rank that overstates it, so the slacks in sight are a cap.
    """
    signs = np.random.default_rng(0)
    jolts = [weights * signs.choice([-1.0, 1.0], len(weights)) for weights in rough[:2]]
    moves = record.payoffs.earnings(
        jolts[0] - jolts[0].sum() * rough.x, jolts[1] - jolts[1].sum() * rough.y
    )
    sides = []
    for members, weights, slacks, move in zip(subgame, rough[:2], rough.slacks, moves, strict=True):
        unit = min(
            np.std(move[members] / record.payoffs.spread), _SLACKS_IN_A_UNIT * abs(slacks).mean()
        )
        sides.append(_Side(members, weights, slacks, max(float(unit), rough.gap, 1e-15)))
    return sides
