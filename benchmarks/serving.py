"""`lgda serve` under load, with a promotion half-way, and then `mlflow models serve` likewise."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import aiohttp
import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.measuring import corpora_parser, print_header, print_row
from benchmarks.runs import lgda_run
from lgda.tasks.registry import versions
from lgda.tasks.registry.registered import open_registered
from lgda.tasks.runtime.servers import LOOPBACK, free_port
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.promotion.results import Verdict

CLIENTS, MEMORY_SAMPLES = 32, 10


@dataclass
class Load:
    seconds: list[float] = field(default_factory=list)
    failures: int = 0
    versions: Counter[Any] = field(default_factory=Counter)
    megabytes: list[float] = field(default_factory=list)


@contextmanager
def serving(arguments: list[Any], workspace: Path) -> Iterator[tuple[str, psutil.Process]]:
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "lgda.tasks.runtime.exit_with_parent",
        *arguments,
        "--port",
        str(port),
    ]
    settings = {
        "MLFLOW_TRACKING_URI": f"sqlite:///{workspace}/mlflow.db",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    options: dict[str, Any] = {"stdout": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(
        command, env=os.environ | settings, stdin=subprocess.PIPE, **options
    ) as server:
        while server.poll() is None:
            with suppress(httpx.TransportError):
                httpx.get(f"http://{LOOPBACK}:{port}/health")
                break
            time.sleep(0.5)
        yield f"http://{LOOPBACK}:{port}", psutil.Process(server.pid)


async def load(
    url: str, bodies: list[Any], server: psutil.Process, seconds: float, midway: Callable[[], Any]
) -> Load:
    result, questions, end = Load(), cycle(bodies), time.monotonic() + seconds

    async def ask(session: aiohttp.ClientSession) -> None:
        while (started := time.monotonic()) < end:
            try:
                async with session.post(url, json=next(questions)) as answer:
                    result.versions[(await answer.json()).get("version")] += 1
            except aiohttp.ClientError:
                result.failures += 1
            result.seconds.append(time.monotonic() - started)

    async def watch() -> None:
        for sample in range(1, MEMORY_SAMPLES + 1):
            await asyncio.sleep(seconds / MEMORY_SAMPLES)
            family = [server, *server.children(recursive=True)]
            result.megabytes.append(sum(each.memory_info().rss for each in family) / 1e6)
            if sample == MEMORY_SAMPLES // 2:
                await asyncio.to_thread(midway)

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(watch(), *(ask(session) for _ in range(CLIENTS)))
    return result


def print_load(name: str, result: Load, seconds: float) -> None:
    median, slow = 1000 * np.quantile(result.seconds, [0.5, 0.99])
    rate, memory = (
        len(result.seconds) / seconds,
        ", ".join(f"{each:.0f}" for each in result.megabytes),
    )
    figures = [f"{each:,.0f}" for each in (seconds, rate, median, slow, result.failures)]
    print_row(name, *figures, dict(result.versions), memory)


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", required=True, metavar="NAME", help="The corpus.")
    parser.add_argument("--workspace", help="Keep the run here, or use the one that it has.")
    parser.add_argument("--seconds", type=float, nargs=2, default=[300, 300], help="For each.")
    options = parser.parse_args()
    corpus, (ours, theirs) = options.corpora / f"{options.only}.parquet", options.seconds
    texts = pl.read_parquet(corpus).filter(split="test")["text"].to_list()
    print_header("Server", "Seconds", "Requests/s", "Median ms", "99%", "Failed", "Versions", "MB")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(options.workspace or Path(folder, "workspace"))
        run_id, name = lgda_run(corpus, workspace.root)[0]["run_id"], f"load-{Path(folder).name}"
        with open_registered(name, workspace.root) as registered:
            for promoted in (True, False):
                version = versions.register(registered, workspace, run_id, {})
                versions.record_decision(registered, version, Verdict(promoted, "A benchmark.", {}))

            def promote() -> None:
                versions.promote_by_hand(name, 2, workspace.root)

            command = ["lgda", "serve", f"{name}@champion", "--workspace", workspace.root]
            with serving(command, workspace.root) as (url, server):
                bodies: list[Any] = [{"text": text} for text in texts]
                result = asyncio.run(load(f"{url}/predict", bodies, server, ours, promote))
            print_load("lgda serve", result, ours)
        command = ["mlflow", "models", "serve", "-m", f"models:/{name}/1", "--env-manager", "local"]
        with serving(command, workspace.root) as (url, server):
            bodies = [{"dataframe_records": [{"text": text}]} for text in texts]
            result = asyncio.run(load(f"{url}/invocations", bodies, server, theirs, lambda: None))
        print_load("mlflow models serve", result, theirs)


if __name__ == "__main__":
    main()
