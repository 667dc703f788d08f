import runpy
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from multiweights import BoostClassifier
from multiweights.boosting.files import reading

from support import ROOT, shared_data


@pytest.fixture
def table(mixed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed
    X.assign(bought=y).to_csv("table.csv", index=False)
    return X.assign(bought=y)


@pytest.fixture
def boost(cli):
    return lambda line: cli("boost", *line.split())


def test_fit_predict_and_evaluate_agree_with_python(boost, table, mixed):
    X, y = mixed
    expected = BoostClassifier().fit(X, y).predict_proba(X)
    fitted = boost(
        "fit table.csv --target bought --model m --plot e.svg --output s.csv --json"
    ).json
    assert fitted["categorical"] == ["colour"]
    assert fitted["training_error"] <= fitted["training_error_bound"]
    assert pd.read_csv("s.csv").margin.is_monotonic_increasing
    table.iloc[:, ::-1].rename(columns=str.upper).assign(id="007").to_csv(
        "new.csv", sep=";", decimal=","
    )
    assert "Predicted 500 rows" in boost("predict m new.csv --keep id --output p.csv").out
    written = pd.read_csv("p.csv", dtype={"id": str})
    assert list(written) == ["id", "prediction", "p_no", "p_yes"]
    assert set(written.id) == {"007"}
    np.testing.assert_allclose(written[["p_no", "p_yes"]], expected)
    scores = boost("evaluate m new.csv --plot margins.png --json").json
    assert scores["error"] == pytest.approx(fitted["training_error"])
    assert scores["log_loss"] == pytest.approx(log_loss(y, expected))
    assert np.sum(scores["confusion"]) == 500


def test_options_reach_the_model(boost, table):
    table.assign(w=1 + table.member, id=table.index).to_csv("table.csv", index=False)
    outcome = boost(
        "fit table.csv --target bought --weight w --ignore id size --categorical age --balanced "
        "--algorithm discrete --n-estimators 7 --max-depth 2 --weight-cap 3 --seed 5 --model m"
    )
    assert "7 rounds of discrete AdaBoost" in outcome.out
    model = BoostClassifier.load("m")
    assert model.feature_names_in_.tolist() == ["colour", "age", "member"]
    assert (model.weight_cap_, model.max_depth, model.random_state) == (3, 2, 5)
    assert list(model.categories_) == [0, 1]


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["None", "Mild"], ["Mild", "None"]),
        (["0.0", "1.0"], [0, 1]),
        (["01", "02"], ["01", "02"]),
        (["True", "False"], ["False", "True"]),
    ],
)
def test_labels_stay_what_they_are(boost, table, written, classes):
    labels = np.array(written)[(table.pop("bought") == "yes") * 1]
    table.assign(label=labels).to_csv("table.csv", index=False)
    assert boost("fit table.csv --model m --json").json["classes"] == classes
    assert boost("evaluate m table.csv --json").json["error"] < 0.05


def test_a_model_from_python_arrays_takes_columns_in_order(boost, table, make):
    X, y = make()
    model = BoostClassifier().fit(X, y)
    model.save("m")
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("table.csv", index=False)
    error = boost("evaluate m table.csv --target y --json").json["error"]
    assert error == pytest.approx(1 - model.score(X, y))
    assert "--target" in boost("evaluate m table.csv").error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit table.csv", "--target"),
        ("fit table.csv --target sold", "no column is named 'sold'"),
        ("fit table.csv --target size", "continuous"),
        ("fit table.csv --target age", "has no label in column 'age'"),
        ("fit table.csv --target bought --weight colour", "sample_weight"),
        ("fit table.csv --target bought --model table.csv", "named twice"),
        ("predict table.csv table.csv", "damaged"),
        ("predict m short.csv", "no column is named 'age'"),
        ("evaluate m table.csv --target member", "none of the model's labels"),
    ],
)
def test_bad_input_gets_one_message(boost, table, line, message):
    boost("fit table.csv --target bought --n-estimators 2 --model m")
    table.drop(columns="age").to_csv("short.csv", index=False)
    assert message in boost(line).error


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(ROOT / "examples" / "find_wrong_labels.py")["n_found"]
    assert found >= 35
    assert f"{found} of" in capsys.readouterr().out


def test_a_real_table_with_text_and_gaps(cli):
    fitted = cli("boost", "fit", shared_data("classification/adult.csv.gz"), "--json").json
    assert len(fitted["categorical"]) == 8
    assert fitted["validation_log_loss"] < 0.29


def test_keeping_a_feature_changes_neither_it_nor_the_predictions(boost, table):
    table.assign(age=table.age.map("{:03.0f}".format)).to_csv(
        "table.csv", index=False, sep=";", decimal=","
    )
    boost("fit table.csv --target bought --model m")
    expected = boost("predict m table.csv --json").json
    kept = boost("predict m table.csv --keep size member age AGE --output p.csv --json").json
    assert kept == expected
    written, given = pd.read_csv("p.csv", dtype=str), pd.read_csv("table.csv", dtype=str, sep=";")
    assert written[["member", "age"]].equals(given[["member", "age"]])


def test_a_saved_index_is_no_feature_of_a_model_from_arrays(boost, table, make):
    X, y = make()
    model = BoostClassifier().fit(X, y)
    model.save("m")
    pd.DataFrame(X).add_prefix("x")[::-2].to_csv("table.csv")
    predictions = boost("predict m table.csv --json").json["predictions"]
    assert predictions == model.predict(X[::-2]).tolist()


def test_codes_that_lost_their_zeros_are_still_known(boost, table):
    codes = pd.DataFrame({"code": ["01", "02"] * 10, "label": [0, 1] * 10})
    codes.to_csv("table.csv", index=False)
    boost("fit table.csv --categorical code --model m")
    pd.read_csv("table.csv").to_parquet("new.parquet")
    assert boost("evaluate m new.parquet --json").json["error"] == 0


def test_a_typo_or_a_missing_label_is_not_taken_for_a_category(boost, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"size": [*map(str, range(29)), "3o"], "y": ["no", "yes"] * 15})
    table.to_csv("typo.csv", index=False)
    assert "row 30, column 'size': '3o' is not a number" in boost("fit typo.csv").error
    assert boost("fit typo.csv --categorical size --json").json["categorical"] == ["size"]
    table.assign(size=range(30), y=["NA", *table.y[1:]]).to_csv("gap.csv", index=False)
    assert "row 1 has no label" in boost("fit gap.csv").error


@pytest.mark.parametrize("written", [("False", "True"), ("FALSE", "TRUE"), ("0", "1")])
def test_truth_values_are_the_same_labels_from_any_source(boost, table, written):
    truths = table.pop("bought") == "yes"
    table.assign(label=truths).to_parquet("table.parquet")
    table.assign(label=np.array(written)[truths * 1]).to_csv("table.csv", index=False)
    BoostClassifier().fit(table, truths.rename("label")).save("python")
    boost("fit table.parquet --model parquet")
    boost("fit table.csv --model csv")
    errors = {
        boost(f"evaluate {model} table.{kind} --json").json["error"]
        for model in ("python", "parquet", "csv")
        for kind in ("csv", "parquet")
    }
    assert len(errors) == 1
    assert errors.pop() < 0.05


def test_identifiers_do_not_leak_the_labels_of_a_sorted_file(boost, table):
    rng, rows = np.random.default_rng(0), np.arange(400)
    identifiers = {"customer_id": rows // 2, "case": rows + 7, "name": [f"n{i}" for i in rows]}
    leaky = pd.DataFrame(identifiers).assign(paid=rng.random(400), label=rows // 200)
    leaky.to_csv("table.csv", index=False)
    fitted = boost("fit table.csv --json").json
    assert (fitted["identifiers"], list(fitted["importances"])) == (list(identifiers), ["paid"])
    assert fitted["validation_error"] > 0.4
    assert "Left out as identifiers: 'customer_id', 'case', 'name'" in boost("fit table.csv").out
    assert boost("fit table.csv --include case --json").json["validation_error"] < 0.05
    assert "--include" in boost("fit table.csv --ignore paid").error


@pytest.mark.parametrize(("numbers", "n_reads"), [(["01.50", "2.25"], 1), (["1.000", "2.000"], 2)])
def test_a_kept_feature_is_read_again_only_if_it_is_in_doubt(
    boost, table, monkeypatch, numbers, n_reads
):
    rows = pd.DataFrame({"x": numbers * 10, "z": "0,5" if n_reads == 2 else 0, "y": [0, 1] * 10})
    rows.to_csv("table.csv", index=False, sep=";")
    boost("fit table.csv --model m")
    monkeypatch.setattr(reading, "read_table", counted := Mock(wraps=reading.read_table))
    boost("predict m table.csv --keep x --output p.csv")
    written = pd.read_csv("p.csv", dtype={"x": str})
    assert (written.x.equals(rows.x), written.prediction.equals(rows.y)) == (True, True)
    assert counted.call_count == n_reads


def test_a_time_limit_is_kept(boost, table):
    line = "fit table.csv --target bought --n-estimators 1000000 --weight-cap auto --time-limit 0"
    assert "time ran out" in boost(line).out


def test_the_commands_do_without_scikit_learn(table):
    program = (
        "import sys; from multiweights.cli import run;"
        "assert run('boost fit table.csv --target bought --model m'.split()) == 0;"
        "assert run('boost evaluate m table.csv'.split()) == 0; assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
