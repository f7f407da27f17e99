"""Finds the rows of a source that a job has not done yet.

A row is known by its id. With none, it is known by its file, its contents, and the number of equal
rows above it in that file.
"""

import json
import os
import time
from array import array
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import polars as pl

from lgda_core.dataset.columns.choice import choose_named, choose_text
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.source import SourceFile, list_source
from lgda_core.dataset.tables import open_table
from lgda_core.errors import InputError, TransientError
from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Cells, Row, Table, clean_text, is_blank
from lgda_core.formats.values import as_text

# `file` is empty for a row that is known by its id.
ROW_KEYS = pl.Schema({"file": pl.String, "digest": pl.Int64, "copy": pl.UInt32})
# In these, half a row looks like a whole one. Any other format is refused until it is complete.
_LINE_FORMATS = (".csv", ".tsv", ".tab", ".txt")
_SECONDS_UNTIL_COMPLETE = 600


@dataclass(frozen=True)
class NewRows(Inputs):
    """Each pass gives the same rows, though their files may grow meanwhile."""

    # Each new row's position and digest, and the keys of all the rows done once these are.
    chosen: Mapping[SourceFile, pl.DataFrame] = field(default_factory=dict)
    done_after: pl.DataFrame = field(default_factory=ROW_KEYS.to_frame)
    warnings: list[str] = field(default_factory=list)

    def tables(self) -> Iterator[tuple[SourceFile, Table]]:
        for file, rows in self.chosen.items():
            with open_table(file, self.settings, self.trained_on) as table:
                id_column = choose_named(table, self.settings.id, "--id")
                table.rows = _select(table.name, table.rows, rows, id_column)
                yield file, table

    def unchanged(self) -> AbstractContextManager[None]:
        return nullcontext()  # `tables` checks each row.


def find_new_rows(inputs: Inputs, done: pl.DataFrame, *, may_be_growing: bool) -> NewRows:
    """A file that cannot be read is left for a later run, unless no file can be."""
    files, warnings, faults = list_source(inputs.source), [], []
    found = [ROW_KEYS.to_frame().with_row_index("position").with_columns(source=pl.lit(0))]
    for number, file in enumerate(files):
        size = file.path.stat().st_size
        try:
            rows = _identify_rows(inputs, file).with_columns(source=pl.lit(number))
        except InputError as error:
            rows = found[0]
            faults.append(error)
        if may_be_growing and _is_being_written(file.path, size):
            warnings.append(f"{file.path} may be incomplete, so its last line is left for later.")
            rows = rows.head(-1)
        found.append(rows)
    if len(faults) == len(files) and not warnings:
        raise faults[0]
    warnings += [
        f"A file could not be read, and is left for a later run. {fault}" for fault in faults
    ]

    rows = pl.concat(found).unique(ROW_KEYS.names(), keep="first", maintain_order=True)
    done = _follow_renames(done, rows, [file.name for file in files])
    new = rows.join(done, on=ROW_KEYS.names(), how="anti", maintain_order="left")
    parts = new.partition_by("source")
    chosen = {files[part["source"][0]]: part.select("position", "digest") for part in parts}
    return NewRows(
        inputs.source,
        inputs.settings,
        inputs.trained_on,
        chosen=chosen,
        done_after=pl.concat([done, new.select(ROW_KEYS.names())]),
        warnings=warnings,
    )


def _identify_rows(inputs: Inputs, file: SourceFile) -> pl.DataFrame:
    digests, have_ids = array("q"), []
    with open_table(file, inputs.settings, inputs.trained_on) as table:
        if table.head:
            id_column = choose_named(table, inputs.settings.id, "--id")
            text_columns = choose_text(table, inputs.settings.text, inputs.trained_on)
            for number, cells in table.rows:
                table.text_of(number, cells, text_columns)  # It refuses what could not be scored.
                digests.append(_digest(cells, id_column))
                have_ids.append(bool(_id_of(cells, id_column)))
    rows = pl.DataFrame(
        [digests, have_ids], {"digest": pl.Int64, "has_id": pl.Boolean}, orient="col"
    )
    copy = pl.int_range(pl.len(), dtype=pl.UInt32).over("digest")
    return rows.select(
        file=pl.when("has_id").then(pl.lit("")).otherwise(pl.lit(file.name)),
        digest="digest",
        copy=pl.when("has_id").then(0).otherwise(copy),
    ).with_row_index("position")


def _id_of(cells: Cells, id_column: str | None) -> str:
    return clean_text(field_of(cells, id_column)) if id_column else ""


def _digest(cells: Cells, id_column: str | None) -> int:
    """Neither the order of the columns nor a new, empty one changes it."""
    identity = _id_of(cells, id_column) or sorted(
        (name, as_text(cell)) for name, cell in cells.items() if not is_blank(cell)
    )
    digest = blake2b(json.dumps(identity).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _is_being_written(path: Path, size_before: int) -> bool:
    """Tell whether a recent file has grown while it was read, or ends in the middle of a line."""
    if path.suffix.lower() not in _LINE_FORMATS or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, size_before - 2))
        ending, state = file.read(2), os.fstat(file.fileno())
    has_line_end = ending.rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 has the zero.
    is_recent = time.time() - state.st_mtime < _SECONDS_UNTIL_COMPLETE
    return is_recent and (state.st_size != size_before or not has_line_end)


def _follow_renames(done: pl.DataFrame, rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A new file that holds every row of one that is gone is that file under another name."""
    gone = done.filter(~pl.col("file").is_in(["", *names])).with_columns(size=pl.len().over("file"))
    arrived = rows.join(done.select("file").unique(), on="file", how="anti")
    shared = gone.join(arrived, on=["digest", "copy"], suffix="_now")
    whole = shared.filter(pl.len().over("file", "file_now") == pl.col("size"))
    renames = dict(whole.group_by("file").agg(pl.col("file_now").min()).iter_rows())
    return done.with_columns(pl.col("file").replace(renames))


def _select(
    name: str, rows: Iterator[Row], wanted: pl.DataFrame, id_column: str | None
) -> Iterator[Row]:
    numbered = enumerate(rows)
    for position, digest in wanted.iter_rows():
        row = next((row for at, row in numbered if at == position), None)
        if row is None or _digest(row[1], id_column) != digest:
            raise TransientError(
                f"{name} changed while it was read. Run again once it is complete."
            )
        yield row
