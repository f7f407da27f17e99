"""Writes the rows of a source out again, with a model's columns added."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.source import could_take, source_paths
from lgda_core.errors import InputError
from lgda_core.formats.files import ending
from lgda_core.formats.rows import new_names
from lgda_core.formats.workbooks.writing import check_sheet_row
from lgda_core.formats.writing import check_ending, write_batches
from lgda_core.progress import Progress, no_progress

logger = logging.getLogger(__name__)


def write_predictions(
    inputs: Inputs,
    out: Path,
    predict: Callable[[list[str]], pa.Table],
    *,
    progress: Progress = no_progress,
    annotate: Callable[[pa.Table, list[str]], pa.Table] | None = None,
    origin: Mapping[str, object] | None = None,
) -> int:
    """Write `out` atomically, in the format of its ending, and return the number of rows.

    `annotate` adds to the predictions' columns, and gets the texts exactly as they were typed.
    With `origin`, each row also gets the column `source_file`, and those columns.
    """

    def answer(texts: list[str], as_typed: list[str], file: str) -> pa.Table:
        table = annotate(predict(texts), as_typed) if annotate else predict(texts)
        if origin is not None:
            for name, value in {"source_file": file, **origin}.items():
                table = table.append_column(name, pa.repeat(value, len(texts)))
        return table

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        progress(done, profile.rows, "")
        for batch in inputs.batches(profile.schema):
            columns = [*batch.columns, *answer(batch.texts, batch.as_typed, batch.file).columns]
            yield from pa.table(columns, schema=schema).to_batches()
            done += len(batch.texts)
            progress(done, profile.rows, "")
        watching.close()  # If the input has changed, this raises before `out` is replaced.

    check_output(inputs.source, out)
    with ExitStack() as watching:
        watching.enter_context(inputs.unchanged())
        # A first pass finds the columns, and any fault in the input, before the slow part.
        profile = inputs.profile()
        check_fit(inputs, out)
        for warning in profile.warnings:
            logger.warning("Warning: %s", warning)
        added = answer([""], [""], "").schema
        renamed = new_names(profile.schema.names, added.names)
        own = [field.with_name(renamed.get(field.name, field.name)) for field in profile.schema]
        schema = pa.schema([*own, *added])
        write_batches(out, schema, batches())
    return profile.rows


def check_output(source: Path, out: Path) -> None:
    """Refuse an output path that cannot work, or that would harm the input."""
    check_ending(out)
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is a folder or a device. Give --out the name of a file.")
    if out.exists() and any(map(out.samefile, source_paths(source))):
        raise InputError(f"{out} is the input, and would be overwritten. Give --out another name.")
    if could_take(source, out):
        raise InputError(
            f"{out} is inside the input folder or pattern, and would be read as input next time. "
            "Give --out a path outside it."
        )


def check_fit(inputs: Inputs, out: Path) -> None:
    """Refuse, before the slow part, rows that the format of `out` cannot hold."""
    if ending(out) == "xlsx":
        for count, (table, number, cells) in enumerate(inputs.rows(), 1):
            check_sheet_row(count, cells.values(), table.place(number))
