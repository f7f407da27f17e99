import json
import random
from pathlib import Path

import mlflow
import pandas
from click.testing import CliRunner

import lgda
from lgda.cli import cli
from lgda.flows.evaluate import evaluate_flow
from lgda.flows.monitor import monitor_flow
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime.workspace import Workspace
from tests.corpus import FILLER, write_rows
from tests.processes import prefect_events, wait_for


def test_a_version_is_evaluated_and_monitored_under_its_run_and_an_alarm_is_an_event(
    first_run, workspace, tmp_path
):
    data, trained = str(first_run[0] / "reviews.csv"), first_run[1]
    with open_registered("reviews", workspace) as registered:
        versions.register(registered, Workspace(workspace), trained["run_id"], {})
    scored = evaluate_flow("reviews@1", data, by="split", workspace=str(workspace))
    of_test_rows = next(each for each in scored["slices"] if each["value"] == "test")
    assert of_test_rows["metrics"]["macro_f1"] == trained["metrics"]["macro_f1"]
    assert scored["seen_in_training"] == 240 - trained["rows"]["test"]

    generator = random.Random(0)
    week = [{"text": f"crypto wallet {generator.choice(FILLER)}"} for _ in range(50)]
    week_file = str(write_rows(tmp_path / "week.csv", week))
    watched = monitor_flow("reviews@1", week_file, workspace=str(workspace))

    with open_registered("reviews", workspace) as registered:
        runs = [registered.client.get_run(each["run_id"]).data for each in (scored, watched)]
        assert registered.require(1).tags["lgda.monitor"] == watched["run_id"]
        uri = registered.client.get_model_version_download_uri("reviews", "1")
    assert [run.tags["mlflow.parentRunId"] for run in runs] == [trained["run_id"]] * 2
    assert runs[0].metrics["macro_f1"] == scored["metrics"]["macro_f1"]
    assert runs[1].metrics["traffic/unfamiliar_share"] == 1

    (alarm,) = wait_for(lambda: prefect_events("lgda.monitor.alarm", "lgda.model.reviews@1"))
    assert alarm["payload"]["alarms"] == watched["alarms"]

    params = {"top": 2, "precision": 0.5, "unfamiliar": True}
    answers = mlflow.pyfunc.load_model(uri).predict(pandas.DataFrame(week[:1]), params=params)
    assert (len(answers["top"][0]), answers["unfamiliar"][0], answers["accepted"][0]) == (
        2,
        True,
        False,
    )


def test_the_commands_print_their_results_and_a_result_draws_itself(first_run, workspace, tmp_path):
    def command(*arguments):
        arguments = [*map(str, arguments), "--workspace", str(workspace)]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout

    model, data = first_run[1]["model"], first_run[0] / "reviews.csv"
    page, picks = tmp_path / "page.html", tmp_path / "picks.csv"
    printed = command("evaluate", model, data, "--against", model, "--by", "split", "--out", page)
    assert "Neither is clearly better" in printed
    assert "By split" in page.read_text()
    assert "No alarm was raised." in command("monitor", model, data)
    assert (
        json.loads(command("suggest", model, data, "--rows", 3, "--out", picks, "--json"))["rows"]
        == 3
    )

    watched = lgda.monitor(Path(model), ["superb", "awful"], workspace=workspace)
    assert "Predicted labels" in watched._repr_html_()
    assert "macro_f1: " in first_run[1]._repr_html_()
