"""A week of daily scoring, in fast motion."""

import json
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient

import lgda
from lgda.cli import cli
from lgda.flows.monitor import monitor_flow
from lgda.tasks.registry import ledger
from lgda.tasks.registry.loading import open_model
from lgda.tasks.registry.scoring import Scoring
from lgda_core.prediction.routing import Routing
from lgda_core.settings.schema import ReadSettings
from tests.corpus import planted_rows, write_rows

ROWS = planted_rows(240)
MORE = planted_rows(280, 1, {"1": ["dire"], "3": ["middling"], "5": ["stellar"]})
DAYS, OUT = "days/*.csv", "scored/{date}.csv"
# The worst moment to die: the ledger has the rows, and their file is not yet in place.
KILLED = """
import os, signal
from lgda.cli import main
from lgda.tasks.registry import ledger
ledger.move_output = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_every_row_is_scored_once_by_the_version_that_it_names(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LGDA_WORKSPACE", str(workspace))
    Path("days").mkdir()
    arguments = ["predict", "reviews@champion", DAYS, "--out", OUT, "--new-only", "--json"]
    arrived = Counter()

    def arrive(day):
        texts = [row["text"] for row in MORE[day * 20 : day * 20 + 20]] + ["thanks"] * 2
        arrived.update((f"{day}.csv", text) for text in texts)
        return write_rows(Path(f"days/{day}.csv"), [{"text": text} for text in texts])

    def retrain(rows):
        return lgda.retrain(write_rows(Path("labelled.csv"), rows), name="reviews", model="linear")

    def tick():
        return json.loads(CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout)

    def tick_in_a_thread(_):
        model = open_model("reviews@champion", "cpu", None)
        scoring = Scoring(model, DAYS, OUT, ReadSettings(), Routing(), False)
        return scoring.score_new_rows(None)["rows"]

    assert retrain(ROWS)["promoted"]
    assert tick() == {"out": None, "rows": 0, "version": 1, "warnings": []}
    arrive(1)
    assert tick()["out"] == f"scored/{datetime.now().astimezone():%Y-%m-%d}.csv"

    # The second day's file is late, and the third's is broken at first.
    Path("days/3.csv").write_bytes(b"%PDF-1.7\n")
    assert "3.csv is a PDF" in tick()["warnings"][0]
    arrive(3)
    whole = arrive(4).read_bytes()
    Path("days/4.csv").write_bytes(whole[: whole.index(b"thanks") + 3])
    assert tick()["rows"] == 22 + 20

    Path("days/4.csv").write_bytes(whole)
    with monkeypatch.context() as patch:  # A run that stops before its commit leaves a draft.
        patch.setattr(ledger.Ledger, "commit", lambda *_: sys.exit(1))
        assert CliRunner().invoke(cli, arguments).exit_code == 1
    arrive(5)
    killed = subprocess.run([sys.executable, "-c", KILLED, *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(list(Path("scored").iterdir())) == 2

    assert retrain(ROWS + MORE)["promoted"]
    assert tick()["rows"] == 0
    arrive(2)
    arrive(6)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(tick_in_a_thread, range(2))) == [0, 44]

    scored = pl.concat(pl.read_csv(file, infer_schema=False) for file in Path("scored").iterdir())
    assert Counter(scored.select("source_file", "text").iter_rows()) == arrived
    versions = dict(scored.select("source_file", "model_version").unique().iter_rows())
    assert versions == {f"{day}.csv": "2" if day in (2, 6) else "1" for day in range(1, 7)}
    for (version,), rows in scored.group_by("model_version"):
        answers = lgda.load(f"reviews@{version}").predict_proba(rows["text"].to_list())
        assert rows["p_1"].cast(float).to_list() == pytest.approx(answers[:, 0], abs=1e-4)

    # Monitoring is a job of its own, over the same rows.
    page = {"out": "pages/{date}T{time}.html", "new_only": True}
    watched = monitor_flow("reviews@champion", DAYS, **page, run_name="week", tags={"shop": "a"})
    assert watched["rows"] == arrived.total()
    assert lgda.monitor("reviews@champion", DAYS, **page)["rows"] == 0
    assert list(map(str, Path("pages").iterdir())) == [watched["report"]]

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    run = client.get_run(watched["run_id"])
    assert (run.info.run_name, run.data.tags["shop"]) == ("week", "a")
    training = client.get_run(run.data.tags["mlflow.parentRunId"])
    assert training.info.run_name.startswith("v2 promoted: ")
