import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from forecast_tables import EXPERTS, panel_table

import multiweights as mw

KEYS = ["unique_id", "cutoff", "ds"]


@pytest.fixture(scope="module")
def table():
    panel = panel_table(12, 15, horizons=2, absent=0.1, unknown=0.1)
    return panel.sample(fraction=1, shuffle=True, seed=0).to_pandas()


def by_keys(frame):
    return frame.astype({"unique_id": str}).sort_values(KEYS, ignore_index=True)


@pytest.mark.parametrize(
    ("n_partitions", "rule"), [(1, None), (3, None), (20, None), (3, "mlpoly")]
)
def test_partitions_change_nothing(table, n_partitions, rule):
    expected = mw.combine(table, rule=rule)
    result = mw.combine(dd.from_pandas(table, npartitions=n_partitions), rule=rule)
    assert np.array_equal(result.forecast, expected.forecast, equal_nan=True)
    weights = by_keys(pd.concat([table[KEYS], expected.weights], axis=1))
    pd.testing.assert_frame_equal(by_keys(result.weights.compute())[EXPERTS], weights[EXPERTS])
    scores = expected.scores[expected.scores["name"] != "best convex blend"]
    pd.testing.assert_frame_equal(result.scores, scores.reset_index(drop=True))


def test_bad_rows_are_named(table):
    with pytest.raises(mw.InputError, match="repeats the time"):
        mw.combine(dd.from_pandas(pd.concat([table, table[:1]], ignore_index=True), npartitions=3))


def test_a_cluster_that_loses_a_worker(table, tmp_path, cli):
    expected, marker = mw.combine(table), tmp_path / "killed"
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path / "panel", write_index=False)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):

        def risky(part, partition_info=None):
            if partition_info and partition_info["number"] == 4 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return part

        frame = dd.from_pandas(table, npartitions=6).map_partitions(risky, meta=table.head(0))
        assert np.array_equal(mw.combine(frame).forecast, expected.forecast, equal_nan=True)
        assert marker.exists()
        flags = "--scheduler", cluster.scheduler_address, "--output", tmp_path / "out", "--json"
        document = cli("combine", tmp_path / "panel", *flags).json
    assert document["loss"] == pytest.approx(expected.scores["loss"][0])
    pd.testing.assert_frame_equal(
        by_keys(pd.read_parquet(tmp_path / "out")), by_keys(expected.table)
    )
