"""The rows that a job with --new-only has done.

A run drafts its output in the workspace, and then replaces the ledger, which names that draft.
That one rename is the commit. The draft is then moved into place, if need be by the next run.
"""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from lgda.tasks.cache.bucket import Bucket
from lgda.tasks.cache.credentials import is_address, mask
from lgda.tasks.cache.sources import locate_data
from lgda.tasks.registry.loading import OpenedModel
from lgda.tasks.runtime.workspace import Workspace
from lgda_core.console import say
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.new_rows import ROW_KEYS, NewRows, find_new_rows
from lgda_core.dataset.source import NoFilesError
from lgda_core.digests import value_digest
from lgda_core.errors import InputError
from lgda_core.settings.schema import ReadSettings

LEDGER_FORMAT = 1


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._file, self._drafts = folder / "done.parquet", folder / "drafts"

    def done(self) -> pl.DataFrame:
        return pl.read_parquet(self._file) if self._file.exists() else ROW_KEYS.to_frame()

    def draft_for(self, out: str) -> Path:
        return self._drafts / uuid.uuid4().hex / Path(out).name

    def commit(self, rows: NewRows, draft: Path | None = None, out: str = "") -> None:
        outputs = {draft.parent.name: _in_full(out)} if draft else {}
        about = json.dumps({"format": LEDGER_FORMAT, "outputs": outputs})
        with self._file.with_suffix(".part").open("wb") as file:
            rows.done_after.write_parquet(file, metadata={"lgda": about})
            file.flush()
            os.fsync(file.fileno())
        self._file.with_suffix(".part").replace(self._file)
        self.deliver()

    def deliver(self) -> list[str]:
        """Move a committed draft into place, and delete any other. Give the files delivered."""
        about: Any = {"format": LEDGER_FORMAT, "outputs": {}}
        if self._file.exists():
            about = json.loads(pl.read_parquet_metadata(self._file)["lgda"])
        if about["format"] > LEDGER_FORMAT:
            raise InputError(f"{self._file} was written by a newer version of lgda. Upgrade lgda.")
        delivered = []
        for folder, out in about["outputs"].items():
            if (draft := self._drafts / folder / Path(out).name).exists():
                move_output(draft, out)
                delivered.append(out)
        shutil.rmtree(self._drafts, ignore_errors=True)
        return delivered


@contextmanager
def taking_new_rows(
    command: str,
    model: OpenedModel,
    data: str,
    reading: ReadSettings,
    out: str,
    workspace: Workspace,
) -> Iterator[tuple[NewRows, Ledger]]:
    """A job is its command, its model whatever the version, its data, and its output's folder."""
    name = model.version.name if model.version else _in_full(model.name)
    job = [command, name, mask(_in_full(data)), reading.query, str(Path(_in_full(out)).parent)]
    key = value_digest(job if out else job[:-1])[:16]
    with workspace.holding(f"job-{key}", "Waiting for another run of this job."):
        ledger, rows = Ledger(workspace.folder("jobs", key)), NewRows(Path(data))
        for file in ledger.deliver():
            say(f"Wrote {file}, which an interrupted run had scored.")
        with suppress(NoFilesError):
            source = locate_data(data, reading.query)
            inputs = Inputs(source, reading, model.classifier.card.text_columns)
            rows = find_new_rows(inputs, ledger.done(), may_be_growing=not is_address(data))
        yield rows, ledger


def dated(out: str) -> str:
    now = datetime.now().astimezone()
    return out.replace("{date}", f"{now:%Y-%m-%d}").replace("{time}", f"{now:%H-%M-%S}")


def unused_name(out: str) -> str:
    """Number the name if it is taken, as an earlier run's rows will not be scored again."""
    ending = Path(out.removesuffix(".gz")).suffix + (".gz" if out.endswith(".gz") else "")
    numbers, name = count(2), out
    while "" in Bucket(name).etags() if is_address(name) else Path(name).exists():
        name = f"{out.removesuffix(ending)}-{next(numbers)}{ending}"
    return name


def move_output(draft: Path, out: str) -> None:
    if is_address(out):
        Bucket(out).upload(draft, "")
        return
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.replace(out)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # On another file system, a copy would be seen half-written.
        shutil.copyfile(draft, Path(out).with_name(f".{draft.parent.name}.part")).replace(out)


def _in_full(path: str) -> str:
    # Links are not followed: one such as latest.csv may lead elsewhere each day.
    return path if is_address(path) else os.path.abspath(Path(path).expanduser())  # noqa: PTH100
