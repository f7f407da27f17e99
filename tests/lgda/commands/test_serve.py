"""`lgda serve` in a process of its own, following a real registry."""

import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

import lgda
from lgda.cli import cli
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.promotion.results import Verdict
from tests.processes import LGDA, wait_for

TEXTS = ["awful and broken", "superb parcel", "", "好 😀"]


@pytest.fixture(scope="module")
def registry(first_run, tmp_path_factory):
    """A workspace whose model `reviews` has two versions, of which the first is the champion."""
    folder = tmp_path_factory.mktemp("served") / "workspace"
    shutil.copytree(first_run[0] / "workspace", folder)
    with open_registered("reviews", folder) as registered:
        for promoted in (True, False):
            version = versions.register(registered, Workspace(folder), first_run[1]["run_id"], {})
            versions.record_decision(registered, version, Verdict(promoted, "", {}))
    return folder


@pytest.fixture(scope="module")
def client(registry):
    command = [*LGDA, "serve", "reviews@champion", "--port", "0", "--workspace", registry]
    environment = os.environ | {"LGDA_TOKEN": "secret", "LGDA_ALLOWED_HOSTS": "ml.example"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            headers = {"Authorization": "Bearer secret"}
            with httpx.Client(base_url=url, headers=headers, timeout=60) as connection:
                yield connection
            server.send_signal(signal.SIGINT)
            assert server.wait(timeout=60) == 0  # Ctrl-C is the way to stop it.
        finally:
            server.terminate()


def count_of(client, label):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    wanted = ("lgda_predictions_total", {"label": label})
    return sum(sample.value for sample in samples if (sample.name, sample.labels) == wanted)


def test_it_answers_as_the_model_does_for_one_text_or_many(client, first_run):
    model = lgda.load(first_run[1]["model"])
    many = client.post("/predict", json={"texts": TEXTS}).json()["predictions"]
    assert [each["prediction"] for each in many] == model.predict(TEXTS)
    for answer, expected in zip(many, model.predict_proba(TEXTS), strict=True):
        assert list(answer["probabilities"].values()) == pytest.approx(expected, abs=1e-5)
    one = client.post("/predict", json={"text": TEXTS[0], "precision": 0.999}).json()
    assert (one["prediction"], one["accepted"]) == ("1", False)
    asked = {"texts": ["", "awful okay"], "top": 2, "unfamiliar": True}
    blank, mixed = client.post("/predict", json=asked).json()["predictions"]
    assert (blank["familiarity"], blank["unfamiliar"], sorted(mixed["top"])) == (
        0,
        True,
        ["1", "3"],
    )
    assert client.post("/predict", json={"texts": []}).json()["predictions"] == []
    assert client.get("/model").json()["labels"] == ["1", "3", "5"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 422),
        (b"{}", 422),
        (b"\xff\xfe\x00", 422),
        (b'{"text": 5}', 422),
        (b'{"texts": "one"}', 422),
        (b'{"text": "a", "texts": ["b"]}', 422),
        (b'{"text": "a", "precision": NaN}', 422),
        (b"[" * 100_000, 422),
        (b'{"texts": [' + b'"a",' * 1_000 + b'"a"]}', 413),
        (b'{"texts": [' + b"1," * 2_400_000 + b"1]}", 413),
        (b'{"texts": [[' + b"{}," * 1_000_000 + b"{}]]}", 413),
        (b"{" + b'"a":1,' * 500_000 + b'"a":1}', 413),
        (b'{"text": "' + b'\\"' * 2_000_000, 422),
        (b'{"text": "' + b"a" * 5_000_000 + b'"}', 413),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_body_is_refused(client, body, status):
    headers = {"Content-Type": "application/json"}
    assert client.post("/predict", content=body, headers=headers).status_code == status


def test_a_large_request_is_answered_in_order_and_lets_small_ones_pass(client, first_run):
    texts = [f'{TEXTS[number % 2]}, "\\' * 100 for number in range(1_000)]
    with ThreadPoolExecutor(1) as pool:
        before = count_of(client, "1")
        large = pool.submit(client.post, "/predict", json={"texts": texts})
        wait_for(lambda: count_of(client, "1") > before)
        assert client.post("/predict", json={"text": "superb"}).json()["prediction"] == "5"
        assert count_of(client, "1") < before + 500
    answers = [each["prediction"] for each in large.result().json()["predictions"]]
    assert answers == ["1", "5"] * 500


def test_all_but_health_and_the_documentation_ask_for_the_token(client):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with httpx.Client(base_url=client.base_url, headers=headers) as stranger:
            assert stranger.post("/predict", json={"text": "a"}).status_code == 401
            routes = ("/model", "/metrics", "/health", "/docs", "/openapi.json")
            assert [stranger.get(each).status_code for each in routes] == [401, 401, 200, 200, 200]
    assert "://" not in client.get("/docs").text


def test_other_sites_are_refused_and_a_proxy_with_an_allowed_name_is_not(client):
    proxied = {"Host": "ml.example", "Origin": "https://ml.example"}
    asked = [proxied, {"Host": "other.example"}, {"Origin": "https://other.example"}]
    answers = [client.post("/predict", json={"text": "a"}, headers=each) for each in asked]
    assert [each.status_code for each in answers] == [200, 403, 403]


def test_prometheus_can_read_the_counts(client):
    before = count_of(client, "5")
    client.post("/predict", json={"texts": ["superb", "lovely", "awful"]})
    assert count_of(client, "5") == before + 2


def test_no_request_fails_through_a_promotion_and_a_registry_that_is_gone(client, registry):
    done = Event()

    def keep_asking():
        answers = []
        while not done.is_set():
            answers.append(client.post("/predict", json={"text": "superb"}))
        return answers

    def registry_is(state):
        return lambda: client.get("/health").json() == {"status": "ok", "registry": state}

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            gone = (registry / "mlflow.db").rename(registry / "away")
            wait_for(registry_is("failing"))
            gone.rename(registry / "mlflow.db")
            versions.promote_by_hand("reviews", 2, registry)
            wait_for(lambda: client.get("/model").json()["version"] == 2)
            wait_for(registry_is("ok"))
        finally:
            done.set()
    for asker in askers:
        assert {answer.status_code for answer in asker.result()} == {200}
        served = [answer.json()["version"] for answer in asker.result()]
        assert served == sorted(served)
        assert served[0] == 1


def test_an_address_that_others_can_reach_needs_a_token(monkeypatch):
    monkeypatch.delenv("LGDA_TOKEN", raising=False)
    refusal = CliRunner().invoke(cli, ["serve", "no-model", "--host", "0.0.0.0"]).exception
    assert isinstance(refusal, lgda.InputError)
    assert "--no-token" in str(refusal)


def test_it_explains_as_the_model_does(client, first_run):
    served = client.post("/explain", json={"text": "😀 awful", "label": "5"}).json()["words"]
    expected = lgda.load(first_run[1]["model"]).explain("😀 awful", label="5")["words"]
    assert served == [pytest.approx(word, abs=1e-4) for word in expected]
    assert client.post("/explain", json={"text": "a", "label": "none"}).status_code == 422


def test_a_workspace_mounted_read_only_predicts_and_a_stop_leaves_no_file(registry, tmp_path):
    mounted = shutil.copytree(registry, tmp_path / "mounted elsewhere")
    subprocess.run(["chmod", "-R", "a-w", mounted], check=True)
    # Root may write anywhere, until it gives up that capability.
    lgda_ = ["setpriv", "--bounding-set=-dac_override", *LGDA] if os.geteuid() == 0 else LGDA
    place, data, out = ["--workspace", mounted], tmp_path / "many.csv", tmp_path / "out"
    data.write_text("text\n" + "superb and lovely\n" * 300_000)
    out.mkdir()
    predict = [*lgda_, "predict", "reviews@1", data, "--out", out / "answers.csv", *place]
    hidden = (registry / "mlflow-artifacts").rename(registry / "hidden")
    try:
        with subprocess.Popen(predict) as predicting:
            wait_for(lambda: list(out.iterdir()) or predicting.poll() is not None)
            predicting.terminate()
    finally:
        hidden.rename(registry / "mlflow-artifacts")
    assert (predicting.returncode, list(out.iterdir())) == (128 + signal.SIGTERM, [])
    listed = subprocess.check_output([*lgda_, "versions", "reviews", "--json", *place])
    assert [each["version"] for each in json.loads(listed)] == [1, 2]
    subprocess.run(["chmod", "-R", "u+w", mounted], check=True)
