"""What an earlier version stored must open whole. Add files for a new version; never change one."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient

import lgda
from lgda_core.prediction.routing import Routing
from lgda_core.promotion.record import DataRecord
from tests.corpus import QUICK
from tests.processes import own_prefect_server

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["model-1-lgda", "model-1-msapa"])
def test_a_stored_model_predicts_as_it_did(name):
    model, then = lgda.load(HERE / name), json.loads((HERE / f"{name}.json").read_bytes())
    assert model.predict(then["texts"]) == then["predictions"]
    np.testing.assert_allclose(model.predict_proba(then["texts"]), then["probabilities"], atol=1e-3)


@pytest.mark.parametrize("file", ["models-2.tar.xz", "models-3.tar.xz"])
def test_a_stored_model_of_every_kind_predicts_as_it_did(tmp_path, file):
    with tarfile.open(HERE / file) as archive:
        archive.extractall(tmp_path, filter="data")
    then = json.loads((tmp_path / "expected.json").read_bytes())
    for name, columns in then["models"].items():
        now = lgda.load(tmp_path / name).route(then["texts"], Routing(precision=0.5)).to_pydict()
        assert now.pop("prediction") == columns.pop("prediction"), name
        columns["accepted"][then["texts"].index("")] = False  # It was wrong to accept a blank.
        for column, values in columns.items():
            assert now[column] == pytest.approx(values, abs=1e-3), name


@pytest.mark.slow
@pytest.mark.parametrize("name", ["workspace-1.tar.xz"])
def test_a_stored_workspace_keeps_its_runs_and_registry(name, tmp_path):
    with tarfile.open(HERE / name) as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = tmp_path / "workspace"
    with own_prefect_server():
        facts = lgda.run(tmp_path / "reviews.csv", settings=QUICK, workspace=workspace)
    assert facts["metrics"]["macro_f1"] > 0.9

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    _, old_run = client.search_runs([client.get_experiment_by_name("reviews").experiment_id])
    assert "confusion.png" in {file.path for file in client.list_artifacts(old_run.info.run_id)}
    assert lgda.load("reviews@champion", workspace=workspace).predict(["superb, lovely"]) == ["5"]
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        assert database.execute("SELECT count(*) FROM flow_run").fetchone() == (2,)


def test_a_model_of_format_1_says_that_it_cannot_target_a_precision():
    with pytest.raises(lgda.InputError, match="Train it again"):
        lgda.load(HERE / "model-1-lgda").accept(["superb"], 0.9)


def test_a_stored_data_record_opens_whole():
    record = DataRecord.load(HERE / "data-record-1.parquet")
    assert record.rows.rows() == [(7, ["a", "b"], True), (9, [], False), (11, None, True)]
    assert record.label_map == {"c": "a"}
