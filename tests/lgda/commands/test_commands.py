import json
import re
import shlex
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import polars as pl
import psutil
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner
from prefect.client.orchestration import SyncPrefectClient
from prefect.settings import PREFECT_API_URL, temporary_settings

import lgda
from lgda.cli import cli
from lgda.commands.summary import summarise_run
from lgda.commands.terminal import render
from tests.corpus import QUICK, QUICK_FLAGS, planted_rows, write_rows
from tests.processes import LGDA, is_alive, own_prefect_server, wait_for


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lgda", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_imports_nothing_slow():
    imported = imported_by("--help")
    assert "click" in imported
    assert not imported & {"torch", "numpy", "pyarrow", "polars", "prefect", "mlflow", "pydantic"}


def test_the_version_is_the_changelogs_latest():
    root = Path(__file__).parents[3]
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert re.search("(?m)^## (.*)", (root / "CHANGELOG.md").read_text())[1] == version


def test_help_gives_every_command_an_example_that_parses():
    examples = re.findall(r"(?m)^ {14}lgda (.*)$", CliRunner().invoke(cli, ["--help"]).output)
    assert len(examples) == len(cli.commands)
    for name, *arguments in map(shlex.split, examples):
        cli.commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    ("flag", "typed", "completed"),
    [
        ("--model", "lin", "linear"),
        ("--recipe", "f", "fast"),
        ("--set", "describe.k", "describe.k="),
    ],
)
def test_the_shell_completes_models_recipes_and_settings(flag, typed, completed):
    found = ShellComplete(cli, {}, "lgda", "").get_completions(["run", "data.csv", flag], typed)
    assert [each.value for each in found] == [completed]


def test_the_shell_completes_file_names_for_a_model_and_its_data():
    for typed in (["predict"], ["predict", "latest"]):
        found = ShellComplete(cli, {}, "lgda", "").get_completions(typed, "")
        assert [each.type for each in found] == ["file"]


def test_a_runs_summary_is_short_and_latest_is_its_model(first_run, tmp_path):
    folder, facts = first_run
    short, long = (render(summarise_run(facts, "a.csv", None, verbose=v)) for v in (False, True))
    assert len(short.splitlines()) <= 25
    assert ("Log loss" in short, "Log loss" in long) == (False, True)
    latest = lgda.load("latest", workspace=folder / "workspace")
    assert latest.card == lgda.load(facts["model"]).card
    with pytest.raises(lgda.InputError, match="has no latest model"):
        lgda.load("latest", workspace=tmp_path)


def test_models_lists_each_name_with_its_task(command):
    listed = json.loads(command("models", "--json").stdout)
    assert {"name": "lgda", "task": "single", "paper": "LGDA", "role": "model"} in listed
    assert {"name": "auto", "task": "both", "paper": None, "role": "model"} in listed


def test_predict_keeps_every_row_and_loads_neither_prefect_nor_mlflow(first_run, tmp_path):
    folder, facts = first_run
    out = tmp_path / "out.parquet"
    imported = imported_by("predict", facts["model"], folder / "reviews.csv", "--out", out)
    assert "torch" in imported
    assert not imported & {"prefect", "mlflow", "gensim"}
    table, texts = pl.read_parquet(out), [row["text"] for row in planted_rows(240)]
    added = ["prediction", "confidence", "p_1", "p_3", "p_5"]
    assert table.columns == ["text", "label", "split", *added]
    assert table["text"].to_list() == texts
    assert table["prediction"].to_list() == lgda.load(facts["model"]).predict(texts)


def test_a_precision_adds_the_column_accepted_or_says_why_it_accepts_nothing(
    command, first_run, tmp_path
):
    arguments = ["predict", first_run[1]["model"], first_run[0] / "reviews.csv"]
    arguments += ["--out", tmp_path / "out.csv", "--precision"]
    assert command(*arguments, "0.8").stderr == ""
    table = pl.read_csv(tmp_path / "out.csv")
    assert table.columns[3:6] == ["prediction", "confidence", "accepted"]
    assert table["accepted"].mean() > 0.8
    assert "cannot confirm a precision of 0.99" in command(*arguments, "0.99").stderr
    assert not pl.read_csv(tmp_path / "out.csv")["accepted"].any()
    refused = command(*arguments, "95")
    assert (refused.returncode, "such as 0.95" in refused.stderr) == (2, True)


def test_predict_explains_with_offsets_into_the_cell_as_typed(first_run, tmp_path):
    typed = "  😀 cafe\u0301 was\r\nSUPERB"
    data, out = write_rows(tmp_path / "new.jsonl", [{"text": typed}]), tmp_path / "out.jsonl"
    arguments = ["predict", first_run[1]["model"], str(data), "--out", str(out), "--explain"]
    CliRunner().invoke(cli, arguments, catch_exceptions=False)
    row = json.loads(out.read_bytes())
    first = row["explanation"][0]["words"][0]
    assert typed[first["start"] : first["end"]] == row["words_for"].split(", ")[0] == "SUPERB"


def test_explain_names_the_page_that_it_wrote_and_keeps_its_json_clean(first_run, tmp_path):
    out = tmp_path / "case.html"
    arguments = ["explain", first_run[1]["model"], "superb", "--out", str(out)]
    assert CliRunner().invoke(cli, arguments).stdout.endswith(f"Wrote {out}\n")
    assert "superb" in out.read_text()
    assert json.loads(CliRunner().invoke(cli, [*arguments, "--json"]).stdout)["prediction"] == "5"


def test_explain_shades_a_terminal_and_lets_no_text_steer_it(first_run, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    arguments = ["explain", first_run[1]["model"], "- superb\x1b]0;title\x07"]
    shown = CliRunner().invoke(cli, arguments, color=True).stdout
    assert "48;2;33;130;230msuperb" in shown
    assert "\x1b]" not in shown
    facts = json.loads(CliRunner().invoke(cli, [*arguments, "--json"]).stdout)
    assert (facts["prediction"], facts["words"][1]["start"]) == ("5", 2)


def test_flags_overrule_set_and_set_overrules_the_file(command, first_run, workspace, tmp_path):
    (tmp_path / "settings.toml").write_text("[describe]\nk = 9\n[train]\nseed = 7\nclip = 3.0\n")
    choices = ["--config", tmp_path / "settings.toml", "--set", "describe.k=2"]
    choices += ["--encoding", "utf-8", "--set", "train.seed=8", "--seed", "9", *QUICK_FLAGS]
    done = command("run", first_run[0] / "reviews.csv", "--workspace", workspace, *choices)
    assert "describe.k 50 -> 2" in done.stderr
    assert "train.seed 0 -> 9, train.clip 2.0 -> 3.0" in done.stderr
    # The summary: scores beside guessing, each label's first words, and what to type next.
    (balanced_accuracy,) = [line for line in done.stdout.splitlines() if "Balanced" in line]
    assert balanced_accuracy.endswith("33.3%")
    assert re.search(r"(?m)^5 +(superb|lovely|perfect)", done.stdout)
    assert re.search("lgda predict latest .* --encoding utf-8 --workspace ", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "sampel"], "Did you mean 'sample'"),
        (["run", "sample", "--label", "ratng"], "rating"),
        (["run", "sample", "--model", "msapa"], "Models that fit"),
        (["run", "sample", "--set", "describe.kk=3"], "Did you mean 'describe.k'"),
        (["run", "sample", "--set", "describe.k"], "section.name=value"),
        (["run", "sample", "--until", "tokenise"], "Did you mean 'tokenize'"),
        (["run", "sample", "--until", "embed", "--redo", "train"], "never be reached"),
        (["run", "sample", "--recipe", "papers"], "Did you mean 'paper'"),
        (["run", "sample", "--optimize", "macro-f1"], "Did you mean 'macro_f1'"),
        (["tune", "sample", "--out", "reviews.csv"], "ends in .toml"),
        (["run", "sample", "--device", "cuda:99"], "--device auto or cpu"),
        (["run", "sample", "--descriptions", "none.csv"], "none.csv does not exist"),
        (["predict", "nowhere", "sample", "--out", "out.csv"], "no model at nowhere"),
    ],
)
def test_a_mistake_is_one_message_and_status_2_and_writes_nothing(
    command, monkeypatch, tmp_path, arguments, message
):
    monkeypatch.chdir(tmp_path)
    refused = command(*arguments, "--json")
    assert (refused.returncode, refused.stdout) == (2, "")
    (line,) = refused.stderr.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("rows", [50, 9_000])
def test_an_id_as_the_label_is_refused_before_anything_starts(command, tmp_path, rows):
    numbered = [row | {"id": f"R-{number}"} for number, row in enumerate(planted_rows(rows))]
    data = write_rows(tmp_path / "reviews.csv", numbered)
    refused = command("run", data, "--label", "id", "--workspace", tmp_path / "workspace")
    assert (refused.returncode, "'id' looks like an id" in refused.stderr) == (2, True)
    assert not (tmp_path / "workspace").exists()


def test_a_prefect_server_that_is_down_is_one_message(command, tmp_path):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/api"
        with temporary_settings({PREFECT_API_URL: url}):
            failed = command("run", "sample", "--workspace", tmp_path)
    assert failed.returncode == 1
    (line,) = failed.stderr.splitlines()
    assert f"{url} does not answer" in line


def test_ui_shows_a_run_made_while_it_is_up_and_leaves_no_process(first_run, workspace):
    ports = ["--mlflow-port", "0", "--prefect-port", "0"]
    command = [*LGDA, "ui", "--workspace", workspace, "--json", *ports]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            pages = json.loads(ui.stdout.readline())
            servers = psutil.Process(ui.pid).children(recursive=True)
            listening = [link.laddr.ip for server in servers for link in server.net_connections()]
            with own_prefect_server():
                facts = lgda.run(first_run[0] / "reviews.csv", settings=QUICK, workspace=workspace)
            query = {"run_uuid": facts["run_id"], "path": "confusion.png"}
            picture = httpx.get(f"{pages['mlflow']}/get-artifact", params=query, timeout=120)
            with SyncPrefectClient(f"{pages['prefect']}/api") as client:
                tasks = client.read_task_runs()
                (scores,) = [
                    each for each in client.read_artifacts() if each.key == "lgda-evaluate"
                ]
            logged = httpx.get(f"{pages['mlflow']}/api/2.0/mlflow/runs/get", params=query).text
        finally:
            ui.send_signal(signal.SIGTERM)
    assert ui.returncode == 0
    assert set(listening) == {"127.0.0.1"}
    assert f"({pages['mlflow']}/#/experiments/1/runs/{facts['run_id']}?" in scores.description
    assert "/#/experiments/1/runs?workflowType=machine_learning&viewState" in pages["runs"]
    assert f"{first_run[1]['run_id']}/artifacts/report.html" in pages["report"]
    assert f"({pages['prefect']}/" in logged
    assert picture.content.startswith(b"\x89PNG")
    assert sorted(task.state_name for task in tasks) == ["Cached"] * 8 + ["Completed"]
    wait_for(lambda: not any(map(is_alive, servers)))
