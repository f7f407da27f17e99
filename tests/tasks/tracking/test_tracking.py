import json
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import httpx
import pandas
import pytest
from markdown_it import MarkdownIt
from mlflow import MlflowClient, pyfunc
from mlflow.entities import Dataset, DatasetInput
from mlflow.pyfunc.scoring_server import invocations

import lgda
from lgda.tasks.runtime.mlflow_store import prepare_mlflow
from lgda.tasks.runtime.servers import Server, free_port
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.log_run import find_experiment, log_dataset
from lgda.tasks.tracking.run_metrics import metric_safe
from lgda.tasks.tracking.tables import as_plain_cell
from tests.corpus import MARKS, planted_rows, tagged_rows
from tests.processes import latest_flow_run, prefect_events, wait_for


def client_of(workspace):
    uri = f"sqlite:///{workspace}/mlflow.db"
    return MlflowClient(uri, uri)


def test_a_wholly_cached_run_is_logged_in_full(run, workspace):
    facts, client = run(planted_rows(240)), client_of(workspace)
    assert set(facts["stages"].values()) == {"cached"}
    logged = client.get_run(facts["run_id"])
    assert logged.info.status == "FINISHED"
    assert logged.info.run_name.startswith("auto default embed.dim=16")
    assert client.get_experiment(logged.info.experiment_id).name == "reviews"
    assert len(client.search_runs([logged.info.experiment_id])) == 2

    parameters, metrics = logged.data.params, logged.data.metrics
    assert (parameters["describe.k"], parameters["model.name"]) == ("50", "auto")
    assert parameters["data.digest"] == logged.inputs.dataset_inputs[0].dataset.digest
    for name, value in (facts["metrics"] | facts["rating_metrics"]).items():
        assert metrics[f"interval/{name}_low"] <= metrics[name] == value
        assert value <= metrics[f"interval/{name}_high"]
    assert metrics["guessing/balanced_accuracy"] == pytest.approx(1 / 3)
    assert metrics["linear/macro_f1"] == facts["linear"]["macro_f1"]
    assert metrics["calibration_error/confidence"] == facts["calibration_error"]["confidence"]
    assert metrics["accepted/share_at_99"] == 0  # 35 validation rows cannot vouch for that.
    assert logged.data.tags["choice"] == facts["choice"]["reason"]
    assert parameters["train.adversarial"] == str(facts["sized"]["train.adversarial"]["value"])
    assert metrics["label_f1/5"] > 0.9
    assert 100 < metrics["cost/peak_memory_mb"] < 10_000
    assert {f"seconds/{stage}" for stage in facts["stages"]} < set(metrics)
    curve = client.get_metric_history(facts["run_id"], "epoch/training_loss")
    assert [point.step for point in curve] == list(range(1, len(curve) + 1))
    assert curve[-1].value < curve[0].value

    model = client.get_logged_model(logged.outputs.model_outputs[0].model_id)
    (score,) = [each for each in model.metrics if each.key == "macro_f1"]
    assert (score.value, score.dataset_digest) == (metrics["macro_f1"], parameters["data.digest"])
    assert model.params["describe.k"] == "50"

    files = {file.path for file in client.list_artifacts(facts["run_id"])}
    assert {"confusion.png", "reliability.png", "descriptions.parquet", "label_scores.json"} < files
    # The workspace is a copy, and must not write into its original.
    assert logged.info.artifact_uri.startswith(workspace.as_uri())


def test_a_run_shows_while_it_trains_and_ends_as_failed_with_its_cause(run, workspace, monkeypatch):
    client = client_of(workspace)

    def under_way():
        (found,) = client.search_runs(["1"], "attributes.status = 'RUNNING'")
        wanted = {"epoch/validation_loss", "system/cpu_utilization_percentage"}
        return wanted <= set(found.data.metrics) and found

    def look_and_fail(*arguments):
        seen.append(wait_for(under_way, 60))
        raise ZeroDivisionError("the real cause")

    seen = []
    monkeypatch.setenv("MLFLOW_SYSTEM_METRICS_SAMPLING_INTERVAL", "0.3")
    monkeypatch.setattr("lgda_core.evaluation.evaluate.evaluate_model", look_and_fail)
    with pytest.raises(ZeroDivisionError):
        run(planted_rows(240), seed=3, settings={"train.epochs": 2})
    assert seen[0].data.params["train.seed"] == "3"
    assert seen[0].inputs.dataset_inputs[0].dataset.name == "reviews"
    failed = client.get_run(seen[0].info.run_id)
    assert failed.info.status == "FAILED"
    assert failed.data.tags["cause"] == "ZeroDivisionError: the real cause"
    assert failed.data.tags["prefect.flow_run_id"] in failed.data.tags["mlflow.note.content"]


def test_both_pages_show_what_each_stage_made(run, workspace, tmp_path):
    rows = planted_rows(240, marks={"[1](x)": MARKS["1"], "5": MARKS["5"]})
    rows[1]["label"] = "[1](x)"  # A test row, now wrong.
    facts, client = run(rows, settings={"train.epochs": 2}), client_of(workspace)
    tasks, artifacts = latest_flow_run()
    for stage in (*facts["stages"], *facts["parts"]):
        assert artifacts[f"lgda-{stage}"].task_run_id == tasks[stage].id
    assert artifacts["lgda-network-progress"].data == 100
    tables = {key: json.loads(each.data) for key, each in artifacts.items() if each.type == "table"}
    assert {"fate": "kept: train", "rows": 170} in tables["lgda-filter"]
    assert {row["label"] for row in tables["lgda-describe"]} == {"` [1](x) `", "5"}
    assert tables["lgda-evaluate"][0]["score"] == round(facts["metrics"]["macro_f1"], 4)
    assert facts["run_id"] in artifacts["lgda-evaluate"].description
    assert not any("[1](x)" in each.description for each in artifacts.values())

    errors = client.load_table("1", "worst_errors.json", [facts["run_id"]])
    assert (errors["text"][0], errors["truth"][0]) == (rows[1]["text"], "[1](x)")
    curve = client.get_metric_history(facts["run_id"], "epoch/training_loss")
    assert sorted(point.step for point in curve) == list(range(1, len(curve) + 1))

    def lineage():
        events = prefect_events("prefect.asset.materialization.succeeded", "mlflow://reviews/model")
        return [each["prefect.resource.id"] for event in events for each in event["related"]]

    wait_for(lambda: f"file://{tmp_path}/reviews.csv" in lineage(), 60)


@pytest.mark.parametrize("uri", ["postgresql+psycopg2://team@db/mlflow", "mysql://db/mlflow"])
def test_artifacts_of_any_database_go_to_the_workspace(workspace, monkeypatch, uri):
    client = client_of(workspace)  # tests/cluster has a real PostgreSQL.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    experiment = client.get_experiment(find_experiment(client, Workspace(workspace), "new"))
    assert experiment.artifact_location.startswith(workspace.as_uri())


def test_runs_that_log_one_new_data_set_at_once_all_get_it(workspace):
    client, together = client_of(workspace), Barrier(4)
    run_ids = [client.create_run("0").info.run_id for _ in range(4)]

    def log_ten(run_id):
        for digest in "0123456789":
            together.wait(timeout=60)
            log_dataset(client, run_id, DatasetInput(Dataset("reviews", digest, "local", "{}")))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(log_ten, run_ids))
    assert [len(client.get_run(each).inputs.dataset_inputs) for each in run_ids] == [10] * 4


def location_of_model(client, facts):
    (output,) = client.get_run(facts["run_id"]).outputs.model_outputs
    return client.get_logged_model(output.model_id).artifact_location


def test_a_logged_model_of_tags_answers_with_lists(run, workspace, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow adds the logged code to it.
    rows = [{"review": row["text"], "tags": row["tags"]} for row in tagged_rows(240)]
    facts = run(rows, "tags.jsonl", model="linear", until="train")
    model = pyfunc.load_model(location_of_model(client_of(workspace), facts))
    texts = ["cheap and tight", ""]
    expected = lgda.load(facts["model"]).predict(texts)
    for given in (pandas.DataFrame({"text": texts}), {"text": texts}, {"review": texts}, texts):
        assert list(map(list, model.predict(given)["prediction"])) == expected
    records, schema = [{"review": text} for text in texts], model.metadata.get_input_schema()
    bodies = [{"dataframe_split": {"columns": ["review"], "data": [[text] for text in texts]}}]
    for form in (texts, records, {"text": texts}):
        bodies += [{"inputs": form}, {"instances": form}]
    for body in bodies:
        served = invocations(json.dumps(body), "application/json", model, schema).response
        assert [row["prediction"] for row in json.loads(served)["predictions"]] == expected
    with pytest.raises(lgda.InputError, match="no column"):
        model.predict(pandas.DataFrame({"remark": texts, "id": 1}))


def test_mlflow_serves_the_logged_model(first_run, tmp_path):
    facts, client = first_run[1], client_of(first_run[0] / "workspace")
    location = location_of_model(client, facts)
    command = ["mlflow", "models", "serve", "--model-uri", location, "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PATH": path, "MLFLOW_TRACKING_URI": client.tracking_uri}
    texts = ["lovely and cheap", "awful late courier", ""]
    with closing(Server("Model", command, free_port(), settings, tmp_path / "log")) as server:
        server.wait_until_healthy("/ping")
        body = {"dataframe_records": [{"text": text} for text in texts]}
        served = httpx.post(f"{server.url}/invocations", json=body, timeout=120).json()
    expected = lgda.load(facts["model"]).predict(texts)
    assert [row["prediction"] for row in served["predictions"]] == expected


def test_a_registered_alias_loads_after_the_store_is_gone(first_run, workspace):
    facts, client = first_run[1], client_of(workspace)
    prepare_mlflow(Workspace(workspace))
    client.create_registered_model("reviews")
    version = client.create_model_version("reviews", location_of_model(client, facts))
    client.set_registered_model_alias("reviews", "champion", version.version)
    shutil.rmtree(workspace / "store")
    assert lgda.load("reviews@champion", workspace=workspace).predict(["superb, perfect"]) == ["5"]
    with pytest.raises(lgda.InputError, match="no registered model reviews@best"):
        lgda.load("reviews@best", workspace=workspace)


def test_a_run_works_after_its_experiment_was_deleted(run, workspace):
    client = client_of(workspace)
    client.delete_experiment(client.get_experiment_by_name("reviews").experiment_id)
    logged = client.get_run(run(planted_rows(240), until="read")["run_id"])
    assert client.get_experiment(logged.info.experiment_id).name == "reviews+"


def test_a_tracking_server_that_is_down_fails_clearly_and_costs_no_training(
    run, workspace, monkeypatch
):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound_but_deaf.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://team:secret@{address}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(lgda.RunError, match=f"MLflow at http://{address}: it does not answer"):
            run(planted_rows(240), model="linear", until="train")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert set(run(planted_rows(240), model="linear", until="train")["stages"].values()) == {
        "cached"
    }


def test_labels_that_differ_keep_different_metric_names():
    names = [metric_safe(label) for label in ("a/b", "a@b", "a_b", "..", "好 评")]
    assert len(set(names)) == 5
    assert (names[2], names[4]) == ("a_b", "好 评")


@pytest.mark.parametrize("text", ["<b>x</b>", "a `b` ``c", "_a_", "1. a", "![](x)", "www.a.org"])
def test_a_cell_with_markup_renders_as_its_text(text):
    (span,) = MarkdownIt().parse(as_plain_cell(text))[1].children
    assert (span.type, span.content) == ("code_inline", text)
    assert as_plain_cell("card_arrival, 4.5 (-1)") == "card_arrival, 4.5 (-1)"
