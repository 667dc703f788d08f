import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification


@pytest.fixture
def make():
    def table(n_classes=2, n_rows=600, flip=0.02, seed=0):
        return make_classification(
            n_rows, 10, n_informative=6, n_classes=n_classes, flip_y=flip, random_state=seed
        )

    return table


@pytest.fixture
def mixed():
    """A frame with text, gaps and a flag, and labels that depend on all three."""
    rng = np.random.default_rng(0)
    n = 500
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=n).round(3),
            "colour": rng.choice(["red", "green", "blue", "grey", None], n),
            "age": np.where(rng.random(n) < 0.2, np.nan, rng.integers(18, 80, n)),
            "member": rng.random(n) < 0.5,
        }
    )
    score = frame["size"] + 2 * frame.colour.isin(["red", "grey"]) + frame.age.isna() - frame.member
    return frame, pd.Series(np.where(score > 0.5, "yes", "no"), name="bought")
