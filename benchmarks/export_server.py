"""An export's server, from a new virtual environment, beside `lgda serve` on the same model."""

import argparse
import asyncio
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.measuring import print_header, print_row
from benchmarks.serving import load

LGDA = [sys.executable, "-m", "lgda"]
TEXTS = 100


def install(export: Path, environment: Path) -> float:
    """Give the megabytes of the environment and the export together."""
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    requirements = export / "requirements.txt"
    subprocess.run([environment / "bin/pip", "install", "-q", "-r", requirements], check=True)
    files = [*environment.rglob("*"), *export.rglob("*")]
    return sum(file.lstat().st_size for file in files) / 1e6


def measure(
    command: list[Any], expected: pl.DataFrame, bodies: list[Any], seconds: float
) -> list[str]:
    started, texts = time.monotonic(), expected["text"].to_list()
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.findall(r"http://[\d.:]+", server.stderr.readline())[0]
            httpx.post(f"{url}/predict", json={"text": "a"}, timeout=600).raise_for_status()
            process = psutil.Process(server.pid)
            ready, spent = time.monotonic() - started, sum(process.cpu_times()[:2])
            result = asyncio.run(load(f"{url}/predict", bodies, process, seconds, lambda: None))
            busy, requests = sum(process.cpu_times()[:2]) - spent, len(result.seconds)
            answers = []
            for start in range(0, len(texts), 20):
                body = {"texts": texts[start : start + 20], "unfamiliar": True}
                answers += httpx.post(f"{url}/predict", json=body, timeout=600).json()[
                    "predictions"
                ]
        finally:
            server.terminate()
    served = pl.DataFrame(answers)
    same = (served["prediction"] == expected["prediction"]).sum()
    names = ["confidence", "familiarity"]
    gap = np.abs(served[names].to_numpy() - expected[names].to_numpy()).max()
    figures = [
        f"{ready:.1f}",
        f"{spent:.1f}",
        f"{requests / seconds:.0f}",
        f"{requests / busy:.0f}",
    ]
    return [*figures, f"{max(result.megabytes):.0f}", f"{same} of {len(texts)}", f"{gap:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="A model folder.")
    parser.add_argument("corpus", help="A Parquet file with a column `text`.")
    parser.add_argument("--seconds", type=float, default=30, help="Of load, for each server.")
    parser.add_argument("--environment", type=Path, help="Keep it here, to use it again.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        export, texts, out = (Path(temporary, name) for name in ("out", "a.parquet", "b.parquet"))
        corpus = pl.read_parquet(options.corpus, columns=["text"])
        corpus.tail(TEXTS).write_parquet(texts)
        predict = ["predict", options.model, texts, "--unfamiliar", "--out", out]
        for arguments in (predict, ["export", options.model, "--out", export]):
            subprocess.run([*LGDA, *arguments], check=True)
        environment = options.environment or Path(temporary, "environment")
        print(f"Installed, with the model: {install(export, environment):.0f} MB")
        columns = ["Ready, s", "Processor s", "Requests/s", "A processor s", "MB", "Same", "Gap"]
        print_header("Server", *columns)
        for name, command in {
            "serve.py": [environment / "bin/python", export / "serve.py"],
            "lgda serve": [*LGDA, "serve", options.model],
        }.items():
            print_row(
                name, *measure(command, pl.read_parquet(out), corpus.to_dicts(), options.seconds)
            )


if __name__ == "__main__":
    main()
