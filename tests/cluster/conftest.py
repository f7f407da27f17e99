"""PostgreSQL, SeaweedFS, MLflow and Prefect on loopback. `make test-cluster` runs these tests.

Throughout, S3 fails one request in ten.
"""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from lgda.tasks.runtime.servers import LOOPBACK, free_port
from tests.faulty_proxy import faulty_proxy
from tests.machines import Machine, answers, find_program, running_postgres, s3_settings, start_s3
from tests.processes import wait_for

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_bytes())
LEASES = "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE"


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self._ports = {name: free_port() for name in ("postgres", "s3", "mlflow", "prefect")}
        # Every machine, and MLflow's server, reaches S3 through this.
        self.proxy = stack.enter_context(faulty_proxy(self._ports["s3"]))
        self.proxy.fault = lambda number, method: 503 if number % 10 == 0 else None
        self.settings = s3_settings(self.proxy.server_port) | {
            "MLFLOW_TRACKING_URI": f"http://{LOOPBACK}:{self._ports['mlflow']}",
            "PREFECT_API_URL": f"http://{LOOPBACK}:{self._ports['prefect']}/api",
            "PREFECT_WORKER_QUERY_SECONDS": "2",
            "PREFECT_CLI_PROMPT": "false",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        }
        self._start_postgres()
        self.s3 = start_s3(self.machine("seaweedfs"), self._ports["s3"])
        self.mlflow_database = self._database("psycopg2", "mlflow")
        self.mlflow = self._start_mlflow()
        of_prefect = {
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": self._database("asyncpg", "prefect"),
            LEASES: COMPOSE["services"]["prefect"]["environment"][LEASES],
        }
        self.prefect = self.machine("prefect", **of_prefect)
        self.start_prefect()

    def machine(self, name, **settings):
        machine = Machine(self._folder / name, self.settings | settings)
        self._stack.callback(machine.pull_the_plug)
        return machine

    def _database(self, driver, name):
        return f"postgresql+{driver}://lgda@{LOOPBACK}:{self._ports['postgres']}/{name}"

    def _start_postgres(self):
        port = self._ports["postgres"]
        self._stack.enter_context(running_postgres(self.machine("postgres"), port))
        place = ["-h", LOOPBACK, "-p", str(port)]
        for name in ("mlflow", "prefect"):
            subprocess.run([find_program("createdb"), *place, "-U", "lgda", name], check=True)

    def _start_mlflow(self):
        machine = self.machine(
            "mlflow",
            MLFLOW_BACKEND_STORE_URI=self.mlflow_database,
            MLFLOW_ARTIFACTS_DESTINATION="s3://lgda/mlflow",
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        place = ["--host", LOOPBACK, "--port", self._ports["mlflow"]]
        machine.start_python("mlflow", "server", "--workers", 1, *place)
        wait_for(lambda: answers(self.settings["MLFLOW_TRACKING_URI"] + "/health"))
        return machine

    def start_prefect(self):
        place = ["--host", LOOPBACK, "--port", self._ports["prefect"]]
        command = COMPOSE["services"]["prefect"]["command"].partition("--host")[0]
        self.prefect.start_python(*command.split(), *place)
        wait_for(lambda: answers(self.settings["PREFECT_API_URL"] + "/health"))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)
