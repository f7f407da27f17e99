"""Servers on loopback that live no longer than the processes which use them."""

import fcntl
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import httpx

from lgda.tasks.runtime.exit_with_parent import SECONDS_TO_STOP, start_module
from lgda_core.errors import RunError

LOOPBACK = "127.0.0.1"
_SECONDS_TO_START = 300  # A first start migrates a database, perhaps on a busy machine.


def free_port(preferred: int = 0) -> int:
    """Give the preferred port if it is free, and otherwise any that is."""
    try:
        probe = socket.create_server((LOOPBACK, preferred))
    except OSError:
        probe = socket.create_server((LOOPBACK, 0))
    with probe:
        return probe.getsockname()[1]


def without_password(url: str) -> str:
    """An address that is safe to show in a message."""
    return re.sub(r"//[^/]*@", "//", url)


class Server:
    def __init__(
        self, name: str, module: Sequence[str], port: int, settings: Mapping[str, str], log: Path
    ) -> None:
        """Start `python -m MODULE --host ... --port ...`, without waiting for it."""
        self.name = name
        self.url = f"http://{LOOPBACK}:{port}"
        self._log = log
        command = [*module, "--host", LOOPBACK, "--port", str(port)]
        with log.open("ab") as output:
            self._process = start_module(command, settings, output, output)

    def wait_until_healthy(self, path: str) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START
        with httpx.Client(trust_env=False) as client:
            while time.monotonic() < deadline:
                self.require_running()
                with suppress(httpx.TransportError):
                    if client.get(self.url + path).is_success:
                        return
                time.sleep(0.05)
        raise RunError(f"{self.name}'s server did not start in time. Its log is {self._log}.")

    def is_running(self) -> bool:
        return self._process.poll() is None

    def require_running(self) -> None:
        if not self.is_running():
            raise RunError(f"{self.name}'s server stopped unexpectedly. Its log is {self._log}.")

    def close(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SECONDS_TO_STOP)
        # Its own children may be slower to stop than it was.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


class SharedServer(Server):
    """It runs until the last process that uses it has ended, whichever of them started it.

    Each user holds a shared lock on the file `users`, and the server holds its log locked.
    """

    def __init__(self, name: str, url: str, log: Path, users: Path) -> None:
        """Become a user. This waits for a server that is just stopping."""
        self.name, self.url, self._log = name, url, log
        self._users = users.open("ab")
        fcntl.flock(self._users, fcntl.LOCK_SH)

    def start(
        self, module: Sequence[str], port: int, settings: Mapping[str, str]
    ) -> "SharedServer":
        self.url = f"http://{LOOPBACK}:{port}"
        command = [*module, "--host", LOOPBACK, "--port", str(port)]
        with self._log.open("ab") as output, Path(self._users.name).open("rb") as users:
            fcntl.flock(output, fcntl.LOCK_EX)
            self._process = start_module(command, settings, output, output, users)
        return self

    def is_running(self) -> bool:
        with self._log.open("ab") as log, suppress(BlockingIOError):
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
        return True

    def close(self) -> None:
        """If we were the last user, the server takes the lock, and we wait for its end."""
        fcntl.flock(self._users, fcntl.LOCK_UN)
        time.sleep(0.1)
        fcntl.flock(self._users, fcntl.LOCK_SH)
        self._users.close()
