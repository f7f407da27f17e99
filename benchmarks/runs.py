"""`lgda run` as a user types it, in a process of its own, and smaller corpora for it."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.measuring import Finished, run_python


def lgda_run(
    data: str | Path, workspace: str | Path, *flags: str
) -> tuple[dict[str, Any], Finished]:
    finished = run_python("-m", "lgda", "run", data, "--workspace", workspace, "--json", *flags)
    return json.loads(finished.printed), finished


def shrink(corpus: Path, rows: dict[str, int], seed: int, out: Path) -> None:
    """Draw this many rows of each split that is named, and keep the other splits whole."""
    splits = pl.read_parquet(corpus).partition_by("split", as_dict=True)
    kept = [
        table.sample(rows[split], seed=seed) if split in rows else table
        for (split,), table in splits.items()
    ]
    pl.concat(kept).write_parquet(out)
