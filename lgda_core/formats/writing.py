"""Writes a table in the format of its path's ending. The file appears whole or not at all."""

import csv
import gzip
import io
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.errors import InputError, RunError
from lgda_core.formats.files import ending
from lgda_core.formats.values import as_json, as_text, escape_formula, python_rows
from lgda_core.formats.workbooks.writing import DropDown, write_workbook

Batches = Iterable[pa.RecordBatch]
Rows = Iterable[tuple[Any, ...]]
_BATCH_ROWS = 10_000


def _write_delimited(file: TextIO, names: list[str], rows: Rows, separator: str) -> None:
    def as_cell(value: object) -> str:
        return escape_formula(value) if isinstance(value, str) else as_text(value)

    writer = csv.writer(file, delimiter=separator)
    writer.writerow(map(as_cell, names))
    writer.writerows(map(as_cell, row) for row in rows)


def _write_json_lines(file: TextIO, names: list[str], rows: Rows) -> None:
    for row in rows:
        file.write(as_json(dict(zip(names, row, strict=True))) + "\n")


def _write_json_array(file: TextIO, names: list[str], rows: Rows) -> None:
    file.write("[")
    for index, row in enumerate(rows):
        file.write((",\n" if index else "\n") + as_json(dict(zip(names, row, strict=True))))
    file.write("\n]\n")


def _write_parquet(path: Path, schema: pa.Schema, batches: Batches) -> None:
    with pq.ParquetWriter(path, schema) as file:
        for batch in batches:
            file.write_batch(batch)


_TEXT_WRITERS: dict[str, Callable[[TextIO, list[str], Rows], None]] = {
    "csv": partial(_write_delimited, separator=","),
    "tsv": partial(_write_delimited, separator="\t"),
    "json": _write_json_array,
    "jsonl": _write_json_lines,
    "ndjson": _write_json_lines,
}


def check_ending(out: Path) -> None:
    if out.suffix.lower() not in (".parquet", ".xlsx") and ending(out) not in _TEXT_WRITERS:
        raise InputError(
            f"{out} does not end in a format that can be written. Give --out a name that ends in "
            ".csv, .json, .jsonl or .tsv, with or without .gz, or in .parquet or .xlsx."
        )


def write_table(out: Path, table: pa.Table, drop_down: DropDown | None = None) -> None:
    with open_output(out, drop_down) as write:
        write(table.schema, table.to_batches(_BATCH_ROWS))


@contextmanager
def open_output(
    out: Path, drop_down: DropDown | None = None
) -> Iterator[Callable[[pa.Schema, Batches], None]]:
    """Yield a function that writes a hidden file, which replaces `out` if the block succeeds."""
    check_ending(out)
    target = out.resolve()
    draft = target.with_name(f".lgda-{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(
            f"{out} cannot be written ({error.strerror}). Give --out another path."
        ) from error
    try:
        yield partial(_write, out, draft, drop_down)
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        if error.filename:
            raise
        raise RunError(f"{out} could not be written: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _write(
    out: Path, draft: Path, drop_down: DropDown | None, schema: pa.Schema, batches: Batches
) -> None:
    if out.suffix.lower() == ".xlsx":
        return write_workbook(draft, schema, batches, drop_down)
    if out.suffix.lower() == ".parquet":
        return _write_parquet(draft, schema, batches)
    with draft.open("wb") as file:
        stream: Any = file
        if out.suffix.lower() == ".gz":
            stream = gzip.GzipFile(out.name, "wb", compresslevel=6, fileobj=file, mtime=0)
        with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
            return _TEXT_WRITERS[ending(out)](text, schema.names, python_rows(batches))
