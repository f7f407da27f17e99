"""A real S3 server, and two real workers that share only that and Prefect."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context

import pytest
from prefect import get_client

import lgda
from lgda.tasks.cache import bucket, sources
from lgda.tasks.runtime.servers import free_port
from lgda_core.dataset.source import NoFilesError, list_source
from lgda_core.errors import TransientError
from tests.corpus import QUICK
from tests.faulty_proxy import faulty_proxy
from tests.machines import Machine, s3_settings, start_s3, start_worker
from tests.processes import create_process_pool, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("weed") or os.getenv("CI")), reason="No SeaweedFS."),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port = free_port()
    machine = Machine(tmp_path_factory.mktemp("s3"), s3_settings(port))
    try:
        yield port, start_s3(machine, port)
    finally:
        machine.pull_the_plug()


@pytest.fixture
def proxy(server, monkeypatch):
    with faulty_proxy(server[0]) as proxy:
        for name, value in s3_settings(proxy.server_port).items():
            monkeypatch.setenv(name, value)
        yield proxy


@pytest.fixture
def impatient(monkeypatch):
    """boto3 retries nothing, so that every fault reaches our code."""
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(bucket, "SECONDS_BEFORE_RETRY", (0.0, 0.0))


def test_two_workers_each_train_a_model_that_this_machine_would(
    proxy, prefect_url, first_run, workspace, tmp_path
):
    def run_on(device, seed, **options):
        options |= {"settings": QUICK | {"train.epochs": 1}, "workspace": workspace, "seed": seed}
        return lgda.run(first_run[0] / "reviews.csv", model="lgda", device=device, **options)

    create_process_pool("gpu")
    settings = s3_settings(proxy.server_port) | {"PREFECT_API_URL": prefect_url}
    settings["PREFECT_WORKER_QUERY_SECONDS"] = "1"
    workers = [Machine(tmp_path / name, settings) for name in ("one", "two")]
    with ExitStack() as stack, get_client(sync_client=True) as client:
        for worker in workers:
            stack.callback(start_worker(worker, "gpu").pull_the_plug)
        wait_for(lambda: len(client.read_workers_for_work_pool("gpu")) == 2, pause=0.5)
        with ThreadPoolExecutor(2) as threads:
            runs = [
                threads.submit(copy_context().run, run_on, "pool:gpu", seed, until="train")
                for seed in (1, 2)
            ]
    assert [each.result()["stages"]["train"] for each in runs] == ["ran", "ran"]
    assert [len(worker.entries("network")) for worker in workers] == [1, 1]
    here = run_on("cpu", 2, until="train")
    assert (here["reasons"], here["model"]) == ({}, runs[1].result()["model"])


@pytest.mark.usefixtures("impatient")
def test_an_entry_is_whole_or_absent_though_one_request_in_ten_fails(
    server, proxy, first_run, tmp_path, monkeypatch
):
    def stages_in(name):
        return lgda.run("s3://lgda/reviews.csv", until="filter", workspace=tmp_path / name)[
            "stages"
        ]

    def keys_of(stage):
        found = s3.list_objects_v2(Bucket="lgda", Prefix=f"own/{stage}/")["Contents"]
        return sorted((each["Key"] for each in found), key=lambda key: key.endswith(".json"))

    s3 = server[1]
    s3.upload_file(str(first_run[0] / "reviews.csv"), "lgda", "reviews.csv")
    monkeypatch.setenv("LGDA_STORE", "s3://lgda/own")
    monkeypatch.setattr("lgda.tasks.cache.sources.user_cache_path", lambda *_, **__: tmp_path)
    proxy.fault = lambda number, method: 503 if number % 10 == 0 else None
    assert set(stages_in("first").values()) == {"ran"}
    # As after an upload that was cut off before its manifest, and after damage to a file.
    s3.delete_object(Bucket="lgda", Key=keys_of("tokenize")[-1])
    s3.put_object(Bucket="lgda", Key=keys_of("filter")[0], Body=b"damaged")
    assert stages_in("second") == {"read": "cached", "tokenize": "ran", "filter": "ran"}
    assert proxy.faults > 2


@pytest.mark.usefixtures("proxy")
def test_no_copy_of_a_source_outlives_the_work_on_it(server, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "user_cache_path", lambda *_, **__: tmp_path)
    (tmp_path / "s3-of-a-killed-command/copy").mkdir(parents=True)
    server[1].put_object(Bucket="lgda", Key="days/1.csv", Body=b"first")
    with sources.deleting_copies():
        copy = sources.locate_data("s3://lgda/days")
        with sources.deleting_copies():
            assert sources.locate_data("s3://lgda/days") == copy
        assert (copy / "1.csv").read_text() == "first"
        assert [home.stat().st_mode & 0o777 for home in tmp_path.glob("s*-*")] == [0o700]
        server[1].put_object(Bucket="lgda", Key="days/1.csv", Body=b"second")
        assert sources.locate_data("s3://lgda/days/1.csv").read_text() == "second"
    assert list(tmp_path.glob("s*-*")) == []


@pytest.mark.usefixtures("proxy")
def test_a_pattern_in_s3_downloads_only_the_files_that_it_takes(server):
    for name in ("1/a.csv", "1/a.json", "2/b.csv", "2/old/b.csv"):
        server[1].put_object(Bucket="lgda", Key=f"weeks/{name}", Body=b"text")
    with sources.deleting_copies():
        copy = sources.locate_data("s3://lgda/weeks/*/*.csv")
        assert [file.name for file in list_source(copy)] == ["1/a.csv", "2/b.csv"]
        assert len(list(copy.parents[1].rglob("*.*"))) == 2
        with pytest.raises(NoFilesError):
            sources.locate_data("s3://lgda/weeks/*.csv")


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("method", "status", "kind", "tries"),
    [
        ("PUT", 503, TransientError, 3),
        ("PUT", 403, lgda.RunError, 1),
        ("GET", 412, TransientError, 3),
    ],
)
def test_a_lasting_fault_is_one_message_and_only_a_passing_kind_is_retried(
    proxy, tmp_path, method, status, kind, tries
):
    def there_and_back():
        place = bucket.Bucket("s3://lgda/faults")
        place.upload(tmp_path / "file", "file")
        place.download("file", tmp_path / "copy")

    (tmp_path / "file").write_text("contents")
    proxy.fault = lambda number, asked: status if asked == method else None
    with pytest.raises(lgda.RunError, match="s3://lgda/faults") as raised:
        there_and_back()
    assert (raised.type, proxy.faults) == (kind, tries)


@pytest.mark.usefixtures("impatient")
def test_a_bucket_that_refuses_mlflows_artifacts_is_one_message(
    proxy, first_run, workspace, monkeypatch
):
    monkeypatch.delenv("LGDA_STORE")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "s3://lgda/mlflow")
    proxy.fault = lambda number, method: 403 if method == "PUT" else None
    with pytest.raises(lgda.RunError, match=r"Cannot use MLflow.*AccessDenied"):
        lgda.run(first_run[0] / "reviews.csv", until="read", experiment="far", workspace=workspace)
