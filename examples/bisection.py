"""A finite VC dimension is not enough online.

Thresholds have VC dimension 1. Yet an adversary that bisects, and contradicts each prediction,
forces a mistake in every round while one threshold stays perfect. The same sequence is easy for a
learner that is told the inputs beforehand: T inputs have only T + 1 labellings.
"""

import multiweights as mw


def duel(n_rounds):
    """The mistakes of exponential weights over all thresholds, and with the inputs known."""
    online, low, high = mw.Thresholds(learning_rate=5), 0.0, 1.0
    inputs, labels = [], []
    for _ in range(n_rounds):
        x = (low + high) / 2
        label = 1 - online.predict(x)
        online.update(x, label)
        low, high = (low, x) if label else (x, high)
        inputs.append(x)
        labels.append(label)
    assert online.best_mistakes == 0

    informed = mw.KnownInputs(mw.labellings(inputs, "thresholds"), learning_rate=5)
    for number, label in enumerate(labels):
        informed.update(number, label)
    return online.mistakes, informed.mistakes


if __name__ == "__main__":
    forced, escaped = duel(40)
    print(f"Mistakes in 40 rounds: {forced} online, {escaped} with the inputs known.")
