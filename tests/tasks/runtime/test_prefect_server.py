"""The server that a run starts for itself, which the session's tests share."""

import os

import httpx
import pytest
from prefect import get_client
from prefect.settings import PREFECT_API_AUTH_STRING, get_current_settings, temporary_settings
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from lgda.tasks.runtime.child_processes import ChildProcesses
from lgda.tasks.runtime.prefect_server import prefect_environment, prefect_for_run
from lgda.tasks.runtime.workspace import Workspace
from tests.processes import own_prefect_server


def test_it_wants_its_secret_and_refuses_other_sites_even_with_that(prefect_url):
    url, secret = f"{prefect_url}/flows/count", os.environ["PREFECT_API_AUTH_STRING"]
    assert httpx.post(url).status_code == 401
    auth = tuple(secret.split(":"))
    asked = [{}, {"Host": "other.example"}, {"Origin": "http://other.example"}]
    assert [httpx.post(url, auth=auth, headers=each).status_code for each in asked] == [
        200,
        403,
        403,
    ]
    events = f"{prefect_url.replace('http', 'ws')}/events/out"
    with pytest.raises(InvalidStatus, match="403"), connect(events, origin="http://other.example"):
        pass


@pytest.mark.slow
def test_the_secret_reaches_a_child_and_is_gone_after_the_run(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_AUTH_STRING", raising=False)
    with own_prefect_server(), temporary_settings({PREFECT_API_AUTH_STRING: "users:own"}):
        with prefect_for_run(Workspace(tmp_path), lambda: None), ChildProcesses(1) as children:
            secret = get_current_settings().api.auth_string.get_secret_value()
            with get_client(sync_client=True) as client:
                assert client.read_flow_runs() == []
            seen = children.call(prefect_environment, {}, tmp_path / "child.log")
        assert seen["PREFECT_API_AUTH_STRING"] == secret != "users:own"
        assert prefect_environment()["PREFECT_API_AUTH_STRING"] == "users:own"
    assert "PREFECT_API_AUTH_STRING" not in os.environ
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if secret.encode() in path.read_bytes()] == []
