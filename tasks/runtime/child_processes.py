"""Call a function in a process of its own. Arguments and result travel as JSON."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lgda.tasks.runtime.exit_with_parent import start_module
from lgda.tasks.runtime.prefect_server import prefect_environment
from lgda_core.errors import InputError, RunError, noticing_lack_of_memory


class ChildProcesses(ExitStack):
    """Leaving the block ends the children that still run, which Ctrl-C does not reach."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._environment = {
            "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(threads)),
            **prefect_environment(),
        }

    def call(self, function: Callable[..., Any], arguments: Mapping[str, object], log: Path) -> Any:
        name = f"{function.__module__}:{function.__name__}"
        command = [__name__, name, json.dumps(arguments, default=str)]
        with (
            log.open("w") as errors,
            start_module(command, self._environment, subprocess.PIPE, errors) as process,
        ):
            assert process.stdin
            assert process.stdout
            self.callback(process.stdin.close)
            printed = process.stdout.read()
            status = process.wait()  # Before its input closes, which would stop it.
        if status == 0:
            return json.loads(printed)
        if status < 0:
            raise RunError(
                f"It was killed by signal {-status}, perhaps for lack of memory. Its log is {log}."
            )
        cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise InputError(cause) if status == 2 else RunError(f"{cause} Its log is {log}.")


if __name__ == "__main__":
    try:
        with redirect_stdout(sys.stderr), noticing_lack_of_memory():
            result = resolve_name(sys.argv[1])(**json.loads(sys.argv[2]))
    except (InputError, RunError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    print(json.dumps(result))
