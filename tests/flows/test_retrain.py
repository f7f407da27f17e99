import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import mlflow
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient
from mlflow.cli import gc as mlflow_gc
from mlflow.exceptions import MlflowException
from prefect import flow

import lgda
from lgda.cli import cli
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime import retries
from lgda.tasks.runtime.liveness import alive
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.errors import TransientError
from lgda_core.promotion.results import Verdict
from tests.corpus import QUICK, planted_rows, write_rows
from tests.processes import latest_flow_run, prefect_events, wait_for
from tests.results import assert_has_type

ROWS = planted_rows(240)
MORE = ROWS + planted_rows(280, 1, {"1": ["dire"], "3": ["middling"], "5": ["stellar"]})


@pytest.fixture
def retrain(workspace, tmp_path):
    def retrain_on(rows, **options):
        data = write_rows(tmp_path / "reviews.csv", rows)
        facts = lgda.retrain(data, name="reviews", settings=QUICK, workspace=workspace, **options)
        assert_has_type(facts, lgda.RetrainResult)
        return facts

    return retrain_on


@pytest.fixture
def command(workspace):
    def printed(*arguments):
        flags = ["--workspace", str(workspace), "--json"]
        return json.loads(
            CliRunner().invoke(cli, [*arguments, *flags], catch_exceptions=False).stdout
        )

    return printed


def outcome(facts):
    return facts["version"], facts["promoted"], facts["champion"]


def event_of(kind, facts):
    def find():
        events = prefect_events(f"lgda.model.{kind}", "lgda.model.reviews")
        return [each for each in events if each["payload"]["run_id"] == facts["run_id"]]

    (event,) = wait_for(find, 60)
    return event["payload"]


def test_a_growing_file_from_its_first_model_to_a_rollback(retrain, command, workspace):
    first = retrain(ROWS)
    assert outcome(first) == (1, True, 1)
    again = retrain(ROWS)
    assert (outcome(again), again["run_id"]) == ((1, False, 1), first["run_id"])
    assert set(again["stages"].values()) == {"cached"}

    waiting = retrain(MORE, min_new_rows=281)
    assert (outcome(waiting), waiting["evidence"]) == ((None, False, 1), {"new_rows": 280})
    assert "train" not in waiting["stages"]
    better = retrain(MORE, min_new_rows=280, warm_start=True)
    assert outcome(better) == (2, True, 2)
    assert better["reason"] in latest_flow_run()[1]["lgda-verdict"].data
    assert event_of("promoted", better)["evidence"] == better["evidence"]
    assert event_of("drifted", better)["alarms"] == better["drift"]["alarms"]
    assert (better["drift"]["rows"], better["drift"]["new_words"]["alarm"]) == (280, True)
    logged = MlflowClient(f"sqlite:///{workspace}/mlflow.db").get_run(better["run_id"]).data.metrics
    assert logged["drift/new_words"] == better["drift"]["new_words"]["shift"]
    assert better["reasons"]["embed"].endswith("start from, now with the rows to learn")
    assert outcome(retrain(MORE, warm_start=True)) == (2, False, 2)
    assert lgda.load("reviews@champion", workspace=workspace).predict(["it was dire"]) == ["1"]

    worse = retrain(ROWS[:-7] + MORE[-7:], model="linear")
    assert (outcome(worse), event_of("refused", worse)["champion"]) == ((3, False, 2), 2)
    # The first run, and one for each version: a retraining that finds nothing to do leaves none.
    assert len(MlflowClient(f"sqlite:///{workspace}/mlflow.db").search_runs(["1"])) == 1 + 3
    listed = command("versions", "reviews")
    assert [each["decision"] for each in listed] == ["promoted", "promoted", "rejected"]
    assert listed[1]["evidence"] == better["evidence"]
    assert "truncated" in listed[2]["reason"]

    assert command("promote", "reviews", "3")["champion"] == 3
    assert [command("rollback", "reviews")["champion"] for _ in range(2)] == [2, 1]
    with pytest.raises(lgda.InputError, match="no earlier champion"):
        command("rollback", "reviews")
    with pytest.raises(lgda.InputError, match="no registered model reviews@9"):
        command("promote", "reviews", "9")


def test_it_waits_for_rows_even_if_the_growth_changes_a_setting(workspace, tmp_path):
    def retrain_on(rows, **options):
        unsplit = [{"text": row["text"], "label": row["label"]} for row in rows]
        data = write_rows(tmp_path / "reviews.csv", unsplit)
        return lgda.retrain(data, name="reviews", model="linear", workspace=workspace, **options)

    first, grown = retrain_on(ROWS[:45]), retrain_on(ROWS, min_new_rows=196)
    assert [facts["sized"]["filter.folds"]["value"] for facts in (first, grown)] == [5, 3]
    assert (outcome(grown), grown["evidence"]) == ((None, False, 1), {"new_rows": 195})


def test_of_two_at_once_one_wins(first_run, workspace):
    def retrain_with(seed):
        data, options = first_run[0] / "reviews.csv", {"settings": QUICK, "workspace": workspace}
        return lgda.retrain(data, name="reviews", model="linear", seed=seed, **options)

    with ThreadPoolExecutor(2) as pool:
        contexts = [pool.submit(copy_context().run, retrain_with, seed) for seed in (0, 1)]
        assert sorted(outcome(each.result()) for each in contexts) == [(1, True, 1), (2, False, 1)]


def test_a_version_from_another_workspace_waits_its_turn(first_run, workspace, tmp_path):
    run_id = first_run[1]["run_id"]
    with open_registered("reviews", workspace) as registered, ThreadPoolExecutor(1) as pool:
        first = versions.register(registered, Workspace(workspace), run_id, {})
        second = pool.submit(versions.register, registered, Workspace(tmp_path / "far"), run_id, {})
        wait_for(lambda: len(registered.versions()) == 2)
        with pytest.raises(TimeoutError):
            second.result(timeout=1)
        versions.record_decision(registered, first, Verdict(True, "", {}))
        assert int(second.result().version) == 2


@pytest.mark.parametrize(("fault", "tries"), [(TransientError, 3), (lgda.InputError, 1)])
def test_only_a_passing_fault_is_retried(prefect_url, monkeypatch, fault, tries):
    monkeypatch.setattr(retries, "SECONDS_BEFORE_RETRY", [0.0])
    made = []

    def attempt():
        made.append(1)
        raise fault("the real cause")

    state = flow(lambda: retries.with_retries(attempt, 2), name="retried")(return_state=True)
    assert (state.name, len(made)) == ("Failed", tries)
    assert "the real cause" in state.message


def test_gc_keeps_what_the_champion_and_live_runs_need(retrain, run, command, workspace):
    champion = retrain(ROWS, model="linear")
    assert command("gc")["entries"] == []
    for folder in workspace.glob("store/*/*"):
        os.utime(folder, (0, time.time() - 20 * 86_400))
    stale = command("gc")["entries"]
    assert {"train", "evaluate", "network"} <= {each["kind"] for each in stale}
    assert all(Path(each["path"]).exists() for each in stale)

    with alive(Workspace(workspace), "00000000-0000-0000-0000-000000000000"):
        live = run(ROWS)
        command("gc", "--older-than", "0", "--delete")
        assert lgda.load(live["model"]).labels == ["1", "3", "5"]
    wait_for(
        lambda: command("gc", "--older-than", "0", "--delete") and not Path(live["model"]).exists()
    )
    assert lgda.load("reviews@champion", workspace=workspace).labels == ["1", "3", "5"]
    assert retrain(ROWS, model="linear")["stages"] == dict.fromkeys(champion["stages"], "cached")
    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    assert client.get_run(live["run_id"]).data.metrics["macro_f1"] == live["metrics"]["macro_f1"]


def test_a_champion_whose_run_mlflow_removed_is_still_kept_and_challenged(
    retrain, command, workspace
):
    uri, champion = f"sqlite:///{workspace}/mlflow.db", retrain(ROWS, model="linear")
    client = MlflowClient(uri, uri)
    client.delete_run(champion["run_id"])
    arguments = ["--backend-store-uri", uri, "--tracking-uri", uri]
    try:
        CliRunner().invoke(mlflow_gc, arguments, catch_exceptions=False)
    finally:
        mlflow.set_tracking_uri(None)
    with pytest.raises(MlflowException, match="not found"):
        client.get_run(champion["run_id"])

    def kinds_of_garbage():
        entries = command("gc", "--older-than", "0", "--delete")["entries"]
        assert Path(champion["model"]).exists()
        return {each["kind"] for each in entries}

    # The first run's model is unregistered, and its experiment is now deleted too.
    client.delete_experiment("1")
    wait_for(lambda: "logged models" in kinds_of_garbage(), 10)
    assert outcome(retrain(MORE, model="linear")) == (2, True, 2)
