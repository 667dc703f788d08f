"""Tables as users bring them."""

import tracemalloc
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone

import multiweights as mw
from multiweights import BoostClassifier
from multiweights.boosting.engine.bins import Binner
from multiweights.boosting.engine.cuts import fit_binning


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        pd.DataFrame.to_numpy,
        lambda X: X.astype(object),
        lambda X: X.astype({"colour": "category"}),
        lambda X: pl.from_pandas(X).cast({"colour": pl.Categorical}),
        lambda X: X.to_numpy().tolist(),
    ],
)
def test_every_kind_of_table_gives_one_model(mixed, convert):
    X, y = mixed
    expected = BoostClassifier().fit(X, y).predict_proba(X)
    model = BoostClassifier().fit(convert(X), y.tolist())
    assert (model.predict_proba(convert(X)) == expected).all()
    assert (model.predict_proba(X) == expected).all()
    assert model.score(X, y) > 0.97


def test_columns_are_matched_by_name(mixed):
    X, y = mixed
    model = BoostClassifier().fit(X, y)
    expected = model.predict_proba(X)
    assert (model.predict_proba(X[X.columns[::-1]].assign(extra="x")) == expected).all()
    with pytest.raises(mw.InputError, match="lacks the fitted columns 'age'"):
        model.predict(X.drop(columns="age"))
    with pytest.raises(mw.InputError, match="X has 3 features"):
        model.predict(np.zeros((2, 3)))
    with pytest.raises(mw.InputError, match=r"column 'size' .* 'big'"):
        model.predict(X.assign(size="big"))
    numbered = X.set_axis(range(4), axis=1)
    assert (model.fit(numbered, y).predict_proba(numbered[[3, 1, 0, 2]]) == expected).all()


def test_an_unseen_category_counts_as_missing(mixed):
    X, y = mixed
    model = BoostClassifier().fit(X, y)
    assert model.categories_ == {1: ("blue", "green", "grey", "red")}
    unseen, missing = (model.predict_proba(X.assign(colour=c)) for c in ("mauve", None))
    assert (unseen == missing).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_more_categories_than_bins(n_classes):
    rng = np.random.default_rng(0)
    codes, truth = rng.integers(600, size=12_000), rng.integers(n_classes, size=600)
    model = BoostClassifier(categorical_features=[0]).fit(codes[:, None], truth[codes])
    assert model.score(np.arange(600.0)[:, None], truth) > 0.98


def test_an_identifier_is_not_learned(make):
    X, y = make(n_rows=2000)
    frame = pd.DataFrame(X).add_prefix("x").assign(id=[f"row {i}" for i in range(2000)])
    assert BoostClassifier().fit(frame, y).feature_importances_[-1] == 0


@pytest.mark.parametrize("like", ["low", "high", "neither"])
def test_missing_values_learn_their_side(like):
    x = np.r_[np.linspace(-1, 1, 40), [np.nan] * 10]
    y = {"low": x > 0, "high": ~(x < 0), "neither": np.isnan(x)}[like]
    model = BoostClassifier(algorithm="discrete", max_depth=1, n_estimators=1).fit(x[:, None], y)
    assert model.score(x[:, None], y) == 1


@pytest.mark.parametrize("cut", [-0.5, 0.5])
def test_missing_values_that_were_never_seen_follow_the_majority(cut):
    x = np.linspace(-1, 1, 40)[:, None]
    model = BoostClassifier(algorithm="discrete", max_depth=1).fit(x, x[:, 0] > cut)
    assert model.predict([[np.nan]])[0] == (cut < 0)


def test_infinities_are_the_extremes():
    x = np.array([[-np.inf], [-1e308], [0], [1e308], [np.inf]])
    assert (
        BoostClassifier(algorithm="discrete").fit(x, [0, 1, 0, 1, 0]).score(x, [0, 1, 0, 1, 0]) == 1
    )


def test_dates_are_ordered():
    days = [date(2024, 1, 1) + timedelta(days=d) for d in range(200)]
    y = np.arange(200) >= 120
    model = BoostClassifier().fit(pl.DataFrame({"day": days}), y)
    later = pd.DataFrame({"day": pd.to_datetime(["2023-05-01", "2024-02-01", "2025-01-01"])})
    assert model.predict(later).tolist() == [False, False, True]


@pytest.mark.parametrize("algorithm", ["discrete", "gentle"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_empty", [0, 50])
def test_sparse_equals_dense(make, n_classes, algorithm, n_empty):
    X, y = make(n_classes, n_rows=5000)
    X[np.abs(X) < 1.5] = 0
    X[::17, 0] = np.nan
    X = np.pad(X, [(0, 0), (0, n_empty)])
    dense = BoostClassifier(algorithm=algorithm, n_estimators=8).fit(X, y)
    model = BoostClassifier(algorithm=algorithm, n_estimators=8).fit(sparse.coo_matrix(X), y)
    for rows in (X, sparse.csc_array(X)):
        np.testing.assert_allclose(
            model.decision_function(rows), dense.decision_function(X), atol=1e-7
        )


@pytest.mark.parametrize("n_classes", [2, 5])
def test_rare_words_are_passed_over_only_if_they_cannot_win(n_classes):
    rng = np.random.default_rng(0)
    X = rng.poisson(2 / np.arange(1, 401), (3000, 400)) * rng.choice([-1.0, 1.0], 400)
    y = (X @ rng.standard_normal((400, n_classes))).argmax(axis=1)
    model = BoostClassifier(n_estimators=12, max_features=0.5, weight_cap=5, warm_start=True)
    expected = list(clone(model).fit(X, y).staged_decision_function(X))
    X = sparse.csr_array(X)
    model.set_params(n_estimators=5).fit(X, y).set_params(n_estimators=12).fit(X, y)
    np.testing.assert_allclose(list(model.staged_decision_function(X)), expected, atol=1e-7)


def test_deep_sparse_trees_stop_at_their_leaf_limit():
    X = sparse.random(6000, 300, density=0.05, format="csr", random_state=0)
    y = np.random.default_rng(0).integers(2, size=6000)
    model = BoostClassifier(algorithm="discrete", n_estimators=2, max_depth=30).fit(X, y)
    assert np.diff(model._model.ensemble.forest.starts).tolist() == [256, 256]
    assert model.training_error(X, y) <= model.error_bounds_[-1]


def test_sparse_stays_sparse():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    X = sparse.hstack([sparse.random_array((20_000, 50_000), density=1e-4, rng=rng), y[:, None]])
    model = BoostClassifier(n_estimators=10).fit(X.tocsr()[:100], y[:100])
    tracemalloc.start()
    accuracy = model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 60e6  # One byte for each cell would be 1 GB.


def test_layouts_and_types_agree_and_are_not_changed(make):
    X, y = make()
    X = (X * 10).round()
    expected = BoostClassifier().fit(X, y).predict_proba(X)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for form in (np.asfortranarray(X), X.astype(np.float32), X.astype(np.int16), strided):
        form.setflags(write=False)
        assert (BoostClassifier().fit(form, y).predict_proba(form) == expected).all()


def test_bins_keep_few_values_apart_and_share_many_evenly():
    rng = np.random.default_rng(0)
    X = np.c_[rng.geometric(0.1, 9000), rng.lognormal(size=9000), rng.normal(size=9000).clip(0)]
    rows = np.arange(len(X))
    binning = fit_binning(X, np.zeros(3, np.int64), rows, rows * 0, np.ones(len(X)))
    bins = Binner(binning).apply(X, rows)
    for j, edges in enumerate(np.split(binning.edges, binning.edge_starts[1:-1])):
        assert (bins[j] == 1 + np.searchsorted(edges, X[:, j])).all()
    assert [len(set(column)) for column in bins] == [len(set(X[:, 0])), 255, 255]
    assert np.ptp(np.bincount(bins[1])[1:]) <= 2


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, np.nan], None, r"y\[2\] is nan"),
        (["a", None, "b"], None, r"y\[1\] is None"),
        (pd.Series(["a", 1, "b"]), None, "mixes text and numbers"),
        (["a", 1, "b"], None, "mixes text and numbers"),
        (["a", np.nan, "b"], None, r"y\[1\] is nan"),
        (pd.Series([1, None, 0], dtype="Int64"), None, r"y\[1\] is"),
        (pd.to_datetime(["2024-01-01", None, "2024-01-02"]), None, r"y\[1\] is"),
        (pd.Series([[0], [1], [1]]), None, "one label for each row"),
        (pd.Series([(0, 1), (1, 1), (1, 1)]), None, "one label for each row"),
        ([0.5, 1, 2], None, "continuous"),
        ([0, 1], None, "3 rows, but y has 2"),
        ([0, 1, 1], [1, -1, 1], r"sample_weight\[1\]"),
        ([0, 1, 1], [1, np.inf, 1], r"sample_weight\[1\]"),
        ([0, 1, 1], [0, 0, 0], "all zero"),
    ],
)
def test_bad_labels_and_weights(y, weights, message):
    with pytest.raises(mw.InputError, match=message):
        BoostClassifier().fit([[0], [1], [2]], y, weights)


def test_an_identifier_as_the_label_is_refused():
    with pytest.raises(mw.InputError, match="2,000 distinct labels"):
        BoostClassifier().fit(np.zeros((2000, 1)), np.arange(2000))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["01", "02"], [1, 2]),
        (["1.50", "2.00"], [1.5, 2.0]),
        (["TRUE", "false"], [True, False]),
        ([True, False], [1, 0]),
        (["true", "false"], ["TRUE", "FALSE"]),
        (np.float32([0.1, 1 / 3]), [0.1, 1 / 3]),
        (np.float32([0.1, 1e-7]), ["0.1", "1e-07"]),
        ([b"red", "bl\xe5".encode()], ["red", "bl\xe5"]),
        ([" red", "blue "], ["red", "blue"]),
        ([date(2024, 1, 1), date(2024, 1, 2)], pd.to_datetime(["2024-01-01", "2024-01-02"])),
    ],
)
def test_a_category_is_found_when_read_as_another_type(one, other):
    frames = [pd.DataFrame({"c": list(values) * 10}) for values in (one, other)]
    for fitted, new in (frames, frames[::-1]):
        model = BoostClassifier(categorical_features=["c"]).fit(fitted, [0, 1] * 10)
        assert model.predict(new).tolist() == [0, 1] * 10


def test_codes_that_only_look_alike_stay_apart():
    X = pd.DataFrame({"c": ["01", "001", "2", "x"] * 10})
    model = BoostClassifier().fit(X, [0, 1, 2, 3] * 10)
    assert model.predict(X[:4]).tolist() == [0, 1, 2, 3]
    missing = model.predict_proba(pd.DataFrame({"c": [None]}))
    for unseen in ("02", 1):
        assert (model.predict_proba(pd.DataFrame({"c": [unseen]})) == missing).all()


def test_date_objects_are_ordered_too():
    days = pd.DataFrame({"day": [date(2024, 1, 1) + timedelta(days=d) for d in range(200)]})
    model = BoostClassifier().fit(days, np.arange(200) >= 120)
    later = pd.DataFrame({"day": [date(2023, 5, 1), date(2025, 1, 1)]})
    assert model.predict(later).tolist() == [False, True]
    assert (model.predict_proba(days) == model.predict_proba(days.apply(pd.to_datetime))).all()


@pytest.mark.parametrize(
    ("labels", "dtype", "kind"),
    [([False, True], "boolean", "b"), ([2**60, 2**60 + 1], "Int64", "i")],
)
def test_nullable_labels_keep_their_type(labels, dtype, kind):
    predicted = (
        BoostClassifier().fit([[0], [1]], pd.Series(labels, dtype=dtype)).predict([[0], [1]])
    )
    assert (predicted.tolist(), predicted.dtype.kind) == (labels, kind)


@pytest.mark.parametrize("labels", [[3, 7], [False, True], [b"a", b"b"], [1.0, 2.0]])
def test_labels_held_as_objects_are_scored(labels):
    X, y = [[0], [1], [1]], np.array([*labels, labels[0]], dtype=object)
    model = BoostClassifier().fit(X[:2], y[:2])
    assert model.score(X, y) == pytest.approx(2 / 3)
    assert list(model.staged_score(X, y, [1, 2, 1]))[-1] == pytest.approx(3 / 4)


def test_bytes_and_text_are_the_same_labels():
    model = BoostClassifier().fit([[0], [1]], np.array([b"no", b"yes"]))
    assert model.score([[0], [1]], ["no", "yes"]) == 1


def test_labels_of_another_type_are_not_all_called_wrong():
    model = BoostClassifier().fit([[0], [1]], [0, 1])
    with pytest.raises(mw.InputError, match="text does not match numbers"):
        model.suspect_rows([[0], [1]], ["0", "1"])


def test_labels_that_a_file_cannot_hold_are_refused(tmp_path):
    model = BoostClassifier().fit([[0], [1]], pd.cut([0, 1], 2))
    with pytest.raises(mw.InputError, match="Interval cannot be saved"):
        model.save(tmp_path / "m.npz")


def test_columns_that_cannot_be_told_apart_are_refused():
    with pytest.raises(mw.InputError, match="same name"):
        BoostClassifier().fit(pd.DataFrame({1: [0, 1], "1": [1, 0]}), [0, 1])
    with pytest.raises(mw.InputError, match="1 flags for 2 columns"):
        BoostClassifier(categorical_features=[True]).fit(np.eye(2), [0, 1])
