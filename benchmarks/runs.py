"""`lgda run` as a user types it, in a process of its own."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measuring import Finished, run_python


def lgda_run(
    data: str | Path, workspace: str | Path, *flags: str
) -> tuple[dict[str, Any], Finished]:
    finished = run_python("-m", "lgda", "run", data, "--workspace", workspace, "--json", *flags)
    return json.loads(finished.printed), finished
