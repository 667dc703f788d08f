"""The tables of the boosting benchmarks."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA


def generated(n_rows, seed=0):
    """28 features: linear, curved and interacting effects, five idle columns, and noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 28), dtype=np.float32)
    x = X.T
    signal = 0.4 * X[:, :12] @ np.random.default_rng(5).standard_normal(12)
    signal += x[12] * x[13] + 1.2 * np.sin(2 * x[14]) + 0.4 * (x[15:19] ** 2 - 1).sum(axis=0)
    signal += np.abs(x[19]) * x[20] + 1.5 * (x[21] > 0.5) * (x[22] < 0)
    return X, (signal + 0.6 * rng.logistic(size=n_rows) > 0).astype(np.int64)


def with_text(n_rows, sizes):
    """Eight numbers, and text columns with these numbers of values, of which some are rare."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((8, n_rows)).round(4)
    X, signal = pd.DataFrame(x.T).add_prefix("x"), x[0] + x[1] * x[2] + np.sin(2 * x[3])
    for size in sizes:
        codes = (size * rng.random(n_rows) ** 2).astype(int)
        signal += 0.7 * rng.standard_normal(size)[codes]
        X[f"of_{size}"] = pd.Categorical.from_codes(codes, [f"kind {k}" for k in range(size)])
    return X, (signal + 0.6 * rng.logistic(size=n_rows) > 0).astype(np.int64)


def _counts(columns, width):
    rows = np.arange(columns.size) // columns.shape[1]
    return sparse.csr_matrix(
        (np.ones(columns.size), (rows, columns.ravel())), (len(columns), width)
    )


def words(n_rows, width):
    """Documents of 60 words, with a fiftieth of the words telling."""
    rng = np.random.default_rng(0)
    X = _counts((width * rng.random((n_rows, 60)) ** 4).astype(int), width)
    signal = X @ (rng.standard_normal(width) * (rng.random(width) < 0.02))
    return X, (signal + 0.2 * rng.logistic(size=n_rows) > 0).astype(np.int64)


def topics(n_rows, width, n_topics):
    """Tf-idf of 80 words by Zipf's law, of which about three are a topic's own."""
    rng, shape = np.random.default_rng(0), (n_rows, 80)
    y, own = rng.integers(n_topics, size=n_rows), rng.integers(30, width // 6, (n_topics, 200))
    common, telling = ((size ** rng.random(shape)).astype(int) - 1 for size in (width, 200))
    chosen = np.where(rng.random(shape) < 0.04, own[y[:, None], telling], common)
    return TfidfTransformer().fit_transform(_counts(chosen, width)), y


def one_hot(n_rows):
    """Ten categorical columns, of 4 to 2,000 values, of which three pairs interact."""
    rng, sizes = np.random.default_rng(0), np.array([4, 6, 10, 10, 20, 30, 50, 100, 500, 2000])
    codes = (sizes * rng.random((n_rows, len(sizes))) ** 2).astype(int)
    X = _counts(codes + np.cumsum(sizes) - sizes, sizes.sum())
    signal = 0.4 * X @ rng.standard_normal(sizes.sum())
    for a, b in ((0, 2), (1, 4), (3, 5)):
        signal += rng.standard_normal(sizes[[a, b]])[codes[:, a], codes[:, b]]
    return X, (signal + 0.5 * rng.logistic(size=n_rows) > 0).astype(np.int64)


def real_tables():
    """Text columns are pandas categoricals, which LightGBM needs."""
    paths = sorted((DATA / "classification").glob("*.csv.gz"))
    if not paths:
        print("Skipped: ../shared/data/classification is absent.")
    for path in paths:
        X = pd.read_csv(path)
        y = pd.factorize(X.pop("target"), sort=True)[0]
        text = X.select_dtypes(exclude="number")
        yield path.name.split(".")[0], X.astype(dict.fromkeys(text, "category")), y


def other_tables():
    """Tables that had no part in choosing the defaults."""
    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "iris", *datasets.load_iris(return_X_y=True)
    yield "moons", *datasets.make_moons(1000, noise=0.35, random_state=0)
    X, y = datasets.make_hastie_10_2(6000, random_state=0)
    yield "hastie", X, (y > 0).astype(int)
    yield (
        "quantiles",
        *datasets.make_gaussian_quantiles(n_samples=4000, n_features=6, random_state=0),
    )
    shapes = {
        "wide": {"n_samples": 600, "n_features": 300, "n_informative": 8, "flip_y": 0.05},
        "rare": {"n_samples": 12_000, "n_informative": 8, "weights": [0.96]},
        "noisy": {"n_samples": 400, "n_informative": 4, "flip_y": 0.3},
    }
    for name, shape in shapes.items():
        yield name, *datasets.make_classification(**shape, random_state=7)
    yield "generated", *generated(30_000, seed=3)


def split(X, y, seed=0):
    """Training features, test features, training labels and test labels."""
    return train_test_split(X, y, test_size=0.25, random_state=seed, stratify=y)


def as_numbers(X):
    """For scikit-learn's AdaBoost: categories as codes, and medians in the gaps."""
    X = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    return X.fillna(X.median()).to_numpy(np.float64)


def flipped(y, share):
    rng, n_classes = np.random.default_rng(0), y.max() + 1
    others = (y + rng.integers(1, n_classes, len(y))) % n_classes
    return np.where(rng.random(len(y)) < share, others, y)
