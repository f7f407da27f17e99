"""Writes a table in the format of its path's ending. The file appears whole or not at all."""

import csv
import gzip
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.errors import InputError, RunError
from lgda_core.formats.files import ending
from lgda_core.formats.values import as_json, as_text, escape_formula, python_rows
from lgda_core.formats.workbooks.writing import DropDown, write_workbook

Batches = Iterable[pa.RecordBatch]
_BATCH_ROWS = 10_000
_TEXT_ENDINGS = ("csv", "tsv", "json", "jsonl", "ndjson")


def check_ending(out: Path) -> None:
    if out.suffix.lower() not in (".parquet", ".xlsx") and ending(out) not in _TEXT_ENDINGS:
        raise InputError(
            f"{out} does not end in a format that can be written. Give --out a name that ends in "
            ".csv, .json, .jsonl or .tsv, with or without .gz, or in .parquet or .xlsx."
        )


def write_table(out: Path, table: pa.Table, drop_down: DropDown | None = None) -> None:
    write_batches(out, table.schema, table.to_batches(_BATCH_ROWS), drop_down)


def write_batches(
    out: Path, schema: pa.Schema, batches: Batches, drop_down: DropDown | None = None
) -> None:
    check_ending(out)
    with _replacing(out) as draft:
        if out.suffix.lower() == ".xlsx":
            write_workbook(draft, schema, batches, drop_down)
        elif out.suffix.lower() == ".parquet":
            with pq.ParquetWriter(draft, schema) as parquet:
                for batch in batches:
                    parquet.write_batch(batch)
        else:
            with draft.open("wb") as file:
                stream: Any = file
                if out.suffix.lower() == ".gz":
                    stream = gzip.GzipFile(out.name, "wb", compresslevel=6, fileobj=file, mtime=0)
                with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
                    _write_text(text, ending(out), schema.names, python_rows(batches))


def _write_text(file: TextIO, kind: str, names: list[str], rows: Iterable[Sequence[Any]]) -> None:
    if kind in ("csv", "tsv"):
        writer = csv.writer(file, delimiter="," if kind == "csv" else "\t")
        for row in chain([names], rows):
            writer.writerow(
                escape_formula(it) if isinstance(it, str) else as_text(it) for it in row
            )
        return
    records = (as_json(dict(zip(names, row, strict=True))) for row in rows)
    if kind == "json":
        file.write("[")
        file.writelines((",\n" if index else "\n") + each for index, each in enumerate(records))
        file.write("\n]\n")
    else:
        file.writelines(each + "\n" for each in records)


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """Yield a hidden file, which replaces `out` if the block succeeds."""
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
        yield draft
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
