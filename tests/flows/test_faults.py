"""Real processes with their own Prefect servers, killed, doubled and starved of disk."""

import json
import resource
import signal
import sqlite3
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

import lgda
from lgda.tasks.runtime.liveness import FLOW_RUN_TAG
from tests.corpus import QUICK, QUICK_FLAGS, planted_rows, write_rows
from tests.processes import LGDA, is_alive, lgda_command, own_prefect_server, wait_for

# Enough steps that a signal finds training under way.
SLOW = {"train.batch_size": 2, "train.epochs": 4, "train.patience": 4}
SLOW_FLAGS = [f"--set={name}={value}" for name, value in SLOW.items()]


def start(data, workspace, *flags):
    command = [*LGDA, "run", data, "--workspace", workspace, "--json", *QUICK_FLAGS, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stop(process, how):
    """Send the signal, see that no child outlives the process, and give what it printed."""
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    process.send_signal(how)
    printed = process.communicate()[1]
    wait_for(lambda: not any(map(is_alive, children)))
    return printed


def prefect_states(workspace, table):
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        return [name for (name,) in database.execute(f"SELECT state_name FROM {table}")]


def weights(facts):
    return (Path(facts["model"]) / "weights.safetensors").read_bytes()


def test_kills_in_set_up_and_in_training_lose_nothing(tmp_path, run, capfd):
    data, fresh = write_rows(tmp_path / "reviews.csv", planted_rows(240)), tmp_path / "a fresh one"
    process = start(data, fresh, *SLOW_FLAGS)
    wait_for((fresh / "mlflow.db").exists)
    stop(process, signal.SIGKILL)

    for how in (signal.SIGKILL, signal.SIGINT):
        before = checkpoint_time(fresh)
        process = start(data, fresh, *SLOW_FLAGS)
        wait_for(lambda before=before: checkpoint_time(fresh) > before)
        assert "Traceback" not in stop(process, how)

    with own_prefect_server():
        resumed = lgda.run(data, settings=QUICK | SLOW, workspace=fresh, until="train")
    assert "going on from step" in capfd.readouterr().err
    assert weights(resumed) == weights(run(planted_rows(240), settings=SLOW, until="train"))
    assert sorted(prefect_states(fresh, "flow_run")) == ["Completed", "Crashed", "Crashed"]
    assert "Running" not in prefect_states(fresh, "task_run")
    client = MlflowClient(f"sqlite:///{fresh}/mlflow.db")
    logged = client.search_runs([client.get_experiment_by_name("reviews").experiment_id])
    assert [each.info.status for each in logged] == ["FINISHED", "KILLED", "KILLED"]
    assert "KeyboardInterrupt" in logged[1].data.tags["cause"]
    assert "kill -9" in logged[2].data.tags["cause"]


def checkpoint_time(workspace):
    # A pattern with ** would fail on the folders that other stages rename meanwhile.
    found = workspace.glob("store/partial/network-*/scratch/checkpoint.pt")
    return max((path.stat().st_mtime for path in found), default=0)


@pytest.mark.slow
def test_two_first_runs_at_once_both_end_well_and_compute_each_stage_once(tmp_path):
    data = write_rows(tmp_path / "reviews.csv", planted_rows(240))
    processes = [start(data, tmp_path / "workspace", "--until", "describe") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    first, second = [json.loads(printed) for printed, _ in outputs]
    assert first["descriptions"] == second["descriptions"]
    for stage in first["stages"]:
        assert {first["stages"][stage], second["stages"][stage]} == {"ran", "cached"}
    states = prefect_states(tmp_path / "workspace", "task_run")
    assert sorted(states) == ["Cached"] * 5 + ["Completed"] * (5 + 2)  # Each logs.


def test_the_next_run_closes_an_mlflow_run_whose_process_died(run, workspace):
    client, flow_run_id = MlflowClient(f"sqlite:///{workspace}/mlflow.db"), str(uuid.uuid4())
    experiment = client.get_experiment_by_name("reviews").experiment_id
    dead = client.create_run(experiment, tags={FLOW_RUN_TAG: flow_run_id}).info.run_id
    someone_elses = client.create_run(experiment).info.run_id
    (workspace / "running" / flow_run_id).touch()
    run(planted_rows(240), until="read")
    assert client.get_run(dead).info.status == "KILLED"
    assert client.get_run(someone_elses).info.status == "RUNNING"


def test_a_disk_with_no_room_is_one_message_and_loses_nothing(first_run, workspace, prefect_url):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    data = first_run[0] / "reviews.csv"
    lgda.run(data, settings=QUICK, workspace=workspace, until="read")
    arguments = ["run", data, "--workspace", workspace, "--redo", "train", *QUICK_FLAGS]
    failed = lgda_command(
        *arguments, env={"PREFECT_API_URL": prefect_url}, preexec_fn=limit_file_size
    )
    assert failed.returncode == 1
    assert "no room left" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr
    assert lgda.run(data, settings=QUICK, workspace=workspace)["reasons"] == {}
