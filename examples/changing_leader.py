"""The curse of multiplicative updates, and four cures.

    python examples/changing_leader.py [PICTURE.png]

Hedge converges fast and wipes out variety, so it is slow to follow a new leader. Here the best of
100 experts changes every 100 rounds, among three that keep coming back.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import multiweights as mw

LEADERS = np.repeat([0, 1, 2] * 3, 100)
N_SWITCHES, RATE = 8, 1.0
SHARE = N_SWITCHES / (len(LEADERS) - 1)
LEARNERS = {
    "Hedge": (mw.Hedge(RATE), None),
    "Cap of 0.8": (mw.Hedge(RATE), mw.Capped(0.8)),
    "Floor of 0.0001": (mw.Hedge(RATE), mw.Floor(1e-4)),
    "Fixed share": (mw.FixedShare(RATE, SHARE), None),
    "Mixing past posteriors": (mw.MixPastPosteriors(RATE, SHARE), None),
}


def draw(path):
    """Plot each learner's weights on the three leaders, and return its regret."""
    losses = np.random.default_rng(0).uniform(0.2, 1, (len(LEADERS), 100))
    losses[range(len(LEADERS)), LEADERS] *= 0.2
    figure, regrets = Figure(figsize=(8, 8), layout="constrained"), {}
    panels = figure.subplots(len(LEARNERS), sharex=True, sharey=True)
    for axes, (name, (rule, constraint)) in zip(panels, LEARNERS.items(), strict=True):
        result = mw.replay_switching(rule, losses, N_SWITCHES, constraint=constraint)
        regrets[name] = result.regret
        bound = "no bound" if result.regret_bound is None else f"bound {result.regret_bound:.0f}"
        axes.set_title(f"{name}: regret {result.regret:.0f}, {bound}", loc="left", size=10)
        for expert in range(3):
            axes.fill_between(
                range(len(LEADERS)), expert == LEADERS, color=f"C{expert}", alpha=0.1, lw=0
            )
            axes.plot(result.run.weights[:, expert], color=f"C{expert}")
        axes.margins(x=0)
    figure.supxlabel("round (the shading shows which expert is best)", size=10)
    figure.supylabel("weight", size=10)
    figure.savefig(path, dpi=110)
    return regrets


if __name__ == "__main__":
    draw(picture := sys.argv[1] if sys.argv[1:] else "changing_leader.png")
    print(f"Wrote {picture}")
