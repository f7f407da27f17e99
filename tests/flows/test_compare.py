import json
import subprocess
from functools import partial
from pathlib import Path

import polars as pl
import psutil
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient

import lgda
from lgda.cli import cli
from lgda.commands.experiments import summarise_comparison
from lgda.commands.terminal import render
from tests.corpus import QUICK_FLAGS, planted_rows, summarise
from tests.processes import LGDA, is_alive, wait_for


def test_a_killed_comparison_goes_on_and_outlives_a_failure(
    first_run, workspace, prefect_url, monkeypatch
):
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    shared = ["compare", str(first_run[0] / "reviews.csv"), "--workspace", str(workspace)]
    shared += ["--seeds", "1", *QUICK_FLAGS]
    arguments = [*shared, "--models", "linear,lgda-tfidf,dual-view", "--json"]
    command = [*LGDA, *arguments, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if line.startswith("1/3 linear"))
        wait_for(psutil.Process(first.pid).children)
        children = psutil.Process(first.pid).children()
        first.kill()
    wait_for(lambda: not any(map(is_alive, children)))

    again = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    facts = json.loads(again.stdout)
    assert "1 are done" in again.stderr
    assert {row["model"] for row in facts["rows"]} == {"linear", "lgda-tfidf"}
    assert 0 < facts["rows"][1]["p_value"] <= 1
    assert "--summary" in facts["failures"][0]["error"]
    files = {Path(path).name: path for path in facts["files"]}
    assert set(files) == {"table.md", "table.csv", "table.tex", "cost.png", "ablations.png"}
    table = pl.read_csv(files["table.csv"])
    assert table["macro_f1"].to_list() == [row["metrics"]["macro_f1"] for row in facts["rows"]]

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    parent = client.get_run(facts["run_id"])
    is_child = f"tags.mlflow.parentRunId = '{facts['run_id']}'"
    children = client.search_runs([parent.info.experiment_id], is_child)
    assert {run.info.run_name for run in children} == {"linear seed 0", "lgda-tfidf seed 0"}
    assert {run.data.tags["stage.embed"] for run in children} == {"cached"}
    assert {run.data.params["describe.method"] for run in children} == {"log-odds", "tfidf"}
    assert parent.info.status == "FINISHED"
    assert {file.path for file in client.list_artifacts(facts["run_id"])} == set(files)

    printed = render(summarise_comparison(facts))
    assert "With one seed, p leaves out the luck of training" in printed


def test_if_every_run_fails_the_cause_is_raised(first_run, workspace):
    with pytest.raises(lgda.InputError, match="is for many labels"):
        lgda.compare(first_run[0] / "reviews.csv", models="sgm", seeds=1, workspace=workspace)


def test_a_joint_model_reads_only_the_training_rows_summaries(run):
    run = partial(
        run, model="hssc-copy", settings={"model.hidden": 16, "train.learning_rate": 0.01}
    )
    rows = [row | {"summary": summarise(row)} for row in planted_rows(240)]
    assert run(rows)["metrics"]["macro_f1"] > 0.9
    for row in rows:
        row["summary"] = row["summary"] if row["split"] == "train" else "superb"
    assert list(run(rows)["reasons"]) == ["read"]
    rows[2]["summary"] = "another"
    assert run(rows, until="train")["reasons"]["train"] == "summaries changed"
