"""Shared fixtures. Prefect and MLflow are imported inside them: the CUDA tests run without."""

import os
import runpy
import shutil
from pathlib import Path

import pytest

import lgda
from lgda.environment import bypass_proxy_for_loopback, quieten_libraries
from tests.corpus import QUICK, planted_rows, write_rows

# Whatever the developer's shell points at, the tests talk only to servers that they start.
for name in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_REGISTRY_URI",
    "PREFECT_API_URL",
    "PREFECT_API_AUTH_STRING",
    "LGDA_ALLOWED_HOSTS",
    "LGDA_WORKSPACE",
    "LGDA_STORE",
):
    os.environ.pop(name, None)
os.environ["PREFECT_PROFILES_PATH"] = os.devnull
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL"] = "1"
quieten_libraries()
bypass_proxy_for_loopback()

STARTUP = Path(__file__).parent / "startup"
runpy.run_path(str(STARTUP / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.getenv("PYTHONPATH")]))


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    """What needs Prefect's server is slow. Slow files go first, so that workers end together."""
    for item in items:
        if "prefect_url" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow_files)


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """One real Prefect server, which `lgda.run` then takes for the user's own."""
    from lgda.tasks.runtime.prefect_server import prefect_environment, prefect_for_run
    from lgda.tasks.runtime.workspace import Workspace

    with (
        prefect_for_run(Workspace(tmp_path_factory.mktemp("server")), meanwhile=lambda: None),
        pytest.MonkeyPatch.context() as patch,
    ):
        variables = prefect_environment()
        # For the commands that tests start with this server's address.
        patch.setenv("PREFECT_API_AUTH_STRING", variables["PREFECT_API_AUTH_STRING"])
        yield variables["PREFECT_API_URL"]


@pytest.fixture(scope="session")
def first_run(prefect_url, tmp_path_factory):
    """A folder with reviews.csv and a workspace that has run it once, and that run's facts."""
    folder = tmp_path_factory.mktemp("first-run")
    data = write_rows(folder / "reviews.csv", planted_rows(240))
    return folder, lgda.run(data, settings=QUICK, workspace=folder / "workspace")


@pytest.fixture
def workspace(first_run, tmp_path):
    """A copy of that workspace, for a test to change."""
    return shutil.copytree(first_run[0] / "workspace", tmp_path / "workspace")


@pytest.fixture
def run(workspace, tmp_path):
    """Run rows through the whole flow, in the copied workspace."""

    def run_rows(rows, name="reviews.csv", settings=None, **options):
        data = write_rows(tmp_path / name, rows)
        return lgda.run(data, settings=QUICK | (settings or {}), workspace=workspace, **options)

    return run_rows
