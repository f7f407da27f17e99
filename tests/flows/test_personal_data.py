"""Values are planted in the data, and then sought in every file that the commands wrote."""

import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest

import lgda
from lgda.flows.monitor import monitor_flow
from lgda.tasks.registry.logged_reports import fetch_report
from lgda.tasks.runtime.workspace import Workspace
from tests.corpus import FILLER, planted_rows, write_rows
from tests.processes import prefect_events, wait_for

MAIL, CARD, PHONE = "quentin@example.com", "4111111111111111", "081 234 5678"
PIECES = ("quentin", CARD, "5555555555554444", "234 5678")
LINE = "Replaced 40 e-mail addresses, 40 card numbers, 40 phone numbers with placeholders."
ROWS = planted_rows(120)
for row in ROWS[::3]:
    row["text"] += f" {MAIL} {CARD} or {PHONE}"


def readable(file):
    contents = file.read_bytes()
    if contents.startswith(b"PAR1"):
        return str(pq.read_table(file).to_pylist())
    if contents.startswith(b"SQLite format"):
        with closing(sqlite3.connect(file)) as database:
            return "\n".join(database.iterdump())
    return contents.decode(errors="ignore")


def files_with_values(folder):
    files = {file: readable(file) for file in folder.rglob("*") if file.is_file()}
    assert any("EMAIL_ADDRESS" in text for text in files.values())
    return [file for file, text in files.items() if any(piece in text for piece in PIECES)]


@pytest.fixture(scope="module")
def unredacted(prefect_url, tmp_path_factory):
    """The data, a run that kept its values as older versions did, and that run's workspace."""
    folder = tmp_path_factory.mktemp("unredacted")
    data, workspace = write_rows(folder / "tickets.csv", ROWS), folder / "workspace"
    return data, lgda.run(data, model="linear", redact="none", workspace=workspace), workspace


def test_a_run_keeps_no_value_and_neither_does_its_comparison_with_one_that_did(
    unredacted, tmp_path
):
    data, earlier, earlier_workspace = unredacted
    assert LINE in lgda.run(data, model="linear", workspace=tmp_path)["warnings"]
    assert files_with_values(tmp_path) == []

    later = lgda.run(data, model="linear", redact="phone", workspace=earlier_workspace)
    assert MAIL in lgda.load(earlier["model"]).vocabulary.words
    page, _ = fetch_report(Workspace(earlier_workspace), [earlier["run_id"], later["run_id"]])
    assert not any(piece in page for piece in (*PIECES, "5678"))


def test_a_model_that_reads_the_values_is_evaluated_and_monitored_without_them(
    unredacted, tmp_path
):
    model, workspace = unredacted[1]["model"], tmp_path / "workspace"
    # The values alone speak for the first label, so the score shows whether the model got them.
    rows = [{"text": f"{MAIL} {CARD} or {PHONE}", "label": "1"}] * 40 + planted_rows(9, seed=1)
    rows = [
        {"text": row["text"], "label": row["label"], "sender": f"quentin{number % 2}@example.com"}
        for number, row in enumerate(rows)
    ]
    data = write_rows(tmp_path / "new.csv", rows)
    options = {"by": "sender", "against_column": "sender"}
    scored = lgda.evaluate(model, data, workspace=workspace, **options)
    kept = lgda.evaluate(model, data, workspace=tmp_path / "kept", redact="none", **options)
    assert LINE in scored["warnings"]
    assert scored["calibration_error"] == kept["calibration_error"]
    assert scored["metrics"]["accuracy"] == 1
    assert "quentin0@example.com" in {each["value"] for each in kept["slices"]}
    assert sorted(each["value"] for each in scored["slices"]) == [
        "EMAIL_ADDRESS, as in row 1",
        "EMAIL_ADDRESS, as in row 2",
    ]

    new_values = "quentin@example.org 5555555555554444"
    week = [{"text": f"crypto wallet {FILLER[n % 9]} {new_values}"} for n in range(50)]
    week += [{"text": row["text"]} for row in planted_rows(100, seed=2)]
    week_file = str(write_rows(tmp_path / "week.csv", week))
    watched = monitor_flow(model, week_file, workspace=str(workspace))
    assert "card_number" in watched["topics"][0]["words"]
    assert "card_number" in watched["drift"]["new_words"]["words"]
    assert "Replaced 50 e-mail addresses, 50 card numbers with placeholders." in watched["warnings"]
    events = wait_for(lambda: prefect_events("lgda.monitor.alarm", f"lgda.model.{model}"))
    assert not any(piece in str([events, watched]) for piece in PIECES)
    assert files_with_values(workspace) == []
