import json
from pathlib import Path

import mlflow
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient

import lgda
from lgda.cli import cli
from lgda.tasks.registry.logged_reports import latest_links
from lgda.tasks.runtime.workspace import Workspace
from lgda.tasks.tracking.comparison_view import VIEW_TAG
from tests.corpus import planted_rows


def test_names_and_columns_start_with_what_differs(first_run, run, workspace):
    rows, client = planted_rows(240), MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    ids = [run(rows, settings={"describe.k": k}, until="describe")["run_id"] for k in (10, 30)]
    client.update_run(first_run[1]["run_id"], name="renamed by hand")
    own = run(rows, settings={"describe.k": 10}, until="read", run_name="mine", tags={"team": 7})
    runs = [client.get_run(each) for each in (*ids, first_run[1]["run_id"], own["run_id"])]
    names = [each.info.run_name for each in runs]
    assert [name.split()[0] for name in names[:2]] == ["describe.k=10", "describe.k=30"]
    assert (names[2:], runs[3].data.tags["team"]) == (["renamed by hand", "mine"], "7")

    saved = json.loads(client.get_experiment(runs[0].info.experiment_id).tags[VIEW_TAG])
    view = json.loads(saved["state"])
    columns = ["metrics.`macro_f1`", "metrics.`rows/train`", "params.`describe.k`"]
    assert (view["selectedColumns"], view["orderByKey"]) == (columns, columns[0])
    charts = [chart["metricKey"] for chart in view["compareRunCharts"]]
    assert charts[:2] == ["macro_f1", "epoch/validation_macro_f1"]

    link = latest_links(Workspace(workspace))["runs"]
    assert link.endswith("&viewStateShareKey=lgda")
    (script,) = (Path(mlflow.__file__).parent / "server/js/build/static/js").glob("main.*.js")
    words = [VIEW_TAG.removesuffix("lgda"), "viewStateShareKey", *view["compareRunCharts"][0]]
    text = script.read_text(encoding="utf-8")
    assert [word for word in (*words, *view) if word not in text] == []


@pytest.mark.parametrize("tag", ["team", "lgda.verdict=x", "a:b=c", "../a=b", "=b"])
def test_a_wrong_tag_is_refused_before_anything_starts(tmp_path, tag):
    place = ["--workspace", str(tmp_path / "workspace")]
    result = CliRunner().invoke(cli, ["run", "sample", "--tag", tag, *place])
    assert isinstance(result.exception, lgda.InputError)
    assert not (tmp_path / "workspace").exists()
