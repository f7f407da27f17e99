"""Run a Python module in a child process that never outlives its parent.

The child waits for its standard input to close, which happens however the parent ends, kill -9
included. It then ends its whole process group. A child that several processes share gets a lock
file as its input instead, and waits until none of them holds that.
"""

import fcntl
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO

from lgda.environment import collect_garbage_seldom

SECONDS_TO_STOP = 5


def start_module(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    stdout: IO | int,
    stderr: IO,
    stdin: IO | int = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """Start `python -m ARGUMENTS`. Closing the result's `stdin` stops it."""
    return subprocess.Popen(
        # -P keeps the user's own files in the working folder from shadowing any library.
        [sys.executable, "-P", "-m", __name__, *arguments],
        env={**os.environ, **environment},
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        # Out of Ctrl-C's reach, so that a server is still there to record how the run ended.
        start_new_session=True,
    )


def _stop_when_input_closes() -> None:
    if sys.stdin.seekable():
        fcntl.flock(sys.stdin, fcntl.LOCK_EX)
    while os.read(sys.stdin.fileno(), 1):
        pass
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    collect_garbage_seldom()
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
