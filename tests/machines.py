"""Processes that share no folder, and a real S3 server for them, all on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import httpx
import psutil

from lgda.tasks.runtime.servers import LOOPBACK, free_port
from tests.processes import wait_for

S3_KEYS = {"AWS_ACCESS_KEY_ID": "lgda", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}
POSTGRES_PASSWORD = "only@for/tests"


def s3_settings(port):
    return S3_KEYS | {
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "LGDA_STORE": "s3://lgda/store",
    }


def find_program(name):
    debians = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debians]))
    assert found, f"{name} is not on the PATH. docs/cluster.md says how to install it."
    return found


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).status_code < 500
    return False


class Machine:
    """A home, a working folder and a workspace that nothing else sees."""

    def __init__(self, folder, settings):
        self.folder = folder
        (folder / "tmp").mkdir(parents=True)
        own = {"HOME": folder, "PREFECT_HOME": folder / "prefect", "TMPDIR": folder / "tmp"}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "XDG_"))}
        self._environment = inherited | settings | {name: str(own[name]) for name in own}
        self.process = None

    def run(self, module, *arguments):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        options = {"cwd": self.folder, "env": self._environment, "timeout": 900}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    def lgda(self, *arguments):
        return json.loads(self.run("lgda", *arguments, "--json"))

    def start(self, *command, **options):
        with (self.folder / "log").open("ab") as log:
            options |= {"cwd": self.folder, "env": self._environment, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(list(map(str, command)), **options)

    def start_python(self, *arguments):
        self.start(sys.executable, "-m", *arguments)

    def pull_the_plug(self):
        if self.process and self.process.poll() is None:
            head = psutil.Process(self.process.pid)
            for process in [head, *head.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()

    def entries(self, stage):
        return list(self.folder.glob(f"lgda-workspace/store/{stage}/*"))


def start_s3(machine, port):
    """Start SeaweedFS with the bucket `lgda`, and give a client of it."""
    others = ["master.port", "volume.port", "filer.port"]
    others += [f"{part}.port.grpc" for part in ("master", "volume", "filer", "s3")]
    flags = [f"-s3.port={port}", *(f"-{name}={free_port()}" for name in others)]
    flags += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
    flags += ["-volume.max=50", f"-dir={machine.folder}", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"]
    machine.start(find_program("weed"), "server", "-s3", *flags)
    endpoint = f"http://{LOOPBACK}:{port}"
    wait_for(lambda: answers(endpoint))
    keys = {name.lower(): value for name, value in S3_KEYS.items()}
    s3 = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **keys)
    s3.create_bucket(Bucket="lgda")
    return s3


@contextmanager
def running_postgres(machine, port, login="trust"):
    """Its user is `lgda`, with POSTGRES_PASSWORD if `login` asks for one."""
    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(POSTGRES_PASSWORD)
        initdb = [find_program("initdb"), "-D", "data", "-U", "lgda", "-A", login, "-E", "UTF8"]
        initdb += ["--pwfile", "password", "--no-sync"]
        subprocess.run(initdb, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        place = ["-h", LOOPBACK, "-p", str(port)]
        machine.start(find_program("postgres"), "-D", f"{folder}/data", *place, "-k", "", user=user)
        try:
            wait_for(lambda: not subprocess.call([find_program("pg_isready"), "-q", *place]))
            yield
        finally:
            machine.process.send_signal(signal.SIGINT)
            machine.process.wait()


def start_worker(machine, pool):
    machine.start_python("prefect", "worker", "start", "--pool", pool, "--limit", 1)
    return machine
