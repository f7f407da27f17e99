"""Reads the rows to predict for, and writes them out again with the model's columns added."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from lgda_core.dataset.columns.choice import choose_text
from lgda_core.dataset.source import list_source, unchanged
from lgda_core.dataset.tables import open_tables
from lgda_core.errors import InputError
from lgda_core.formats.rows import (
    Cells,
    Row,
    Table,
    batched,
    check_width,
    first_warnings,
    is_blank,
    new_names,
    size_of,
    text_as_typed,
    unnamed_column,
)
from lgda_core.formats.values import as_text
from lgda_core.formats.writing import TableProfile, atomic_output, check_ending, open_writer
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import ReadSettings

logger = logging.getLogger(__name__)

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 8_000_000


def write_predictions(
    source: Path,
    settings: ReadSettings,
    out: Path,
    predict: Callable[[list[str]], pa.Table],
    *,
    trained_on: Sequence[str] = (),
    progress: Progress = no_progress,
    annotate: Callable[[pa.Table, list[str]], pa.Table] | None = None,
) -> int:
    """Write `out` atomically, in the format of its ending, and return the number of rows.

    `annotate` adds to the predictions' columns, and gets the texts exactly as they were typed.
    """

    def answer(texts: list[str], as_typed: list[str]) -> pa.Table:
        return annotate(predict(texts), as_typed) if annotate else predict(texts)

    check_output(source, out)
    inputs = Inputs(source, settings, trained_on)
    with atomic_output(out) as draft, unchanged(source):
        # A first pass finds the columns, and any fault in the input, before the slow part.
        profile = inputs.profile()
        for warning in profile.warnings:
            logger.warning("Warning: %s", warning)
        added = answer([""], [""]).schema
        renamed = new_names(profile.schema.names, added.names)
        own = [field.with_name(renamed.get(field.name, field.name)) for field in profile.schema]
        done = 0
        with open_writer(out, draft, pa.schema([*own, *added]), profile) as write:
            progress(done, profile.rows, "")
            for batch in inputs.batches(profile.schema):
                write([*batch.columns, *answer(batch.texts, batch.as_typed).columns])
                done += len(batch.texts)
                progress(done, profile.rows, "")
    return done


def check_output(source: Path, out: Path) -> None:
    """Refuse an output path that cannot work, or that would harm the input."""
    check_ending(out)
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is a folder or a device. Give --out the name of a file.")
    if out.exists() and any(map(out.samefile, list_source(source).paths)):
        raise InputError(f"{out} is the input, and would be overwritten. Give --out another name.")
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{out} is inside the input folder, and would be read as input next time. "
            "Give --out a path outside it."
        )


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    # With the cells' own spaces and line ends, for offsets into them.
    as_typed: list[str]
    columns: list[pa.Array]


class _ColumnStats:
    """Collects a column's types, batch by batch."""

    def __init__(self) -> None:
        self.types: set[pa.DataType] = set()
        self.is_kept = False  # One with no name and no values is only a trailing separator.

    def update(self, values: list[Any], *, is_typed: bool) -> None:
        if not is_typed:
            self.types.add(_type_of(values))
        self.is_kept |= not all(map(is_blank, values))


@dataclass(frozen=True)
class Inputs:
    """Reads the rows of a source with all their columns, in two passes."""

    source: Path
    settings: ReadSettings
    trained_on: Sequence[str]
    labelled: bool = False  # Whether to add the labels that files' names give.

    def profile(self) -> TableProfile:
        """Find the schema and size. This reads every row, since any may add a column or type."""
        columns: dict[str, _ColumnStats] = defaultdict(_ColumnStats)
        warnings = []
        rows = blank = longest = 0
        longest_place = ""
        for table in self._tables():
            for position, name in enumerate(table.columns, 1):
                column = columns[name]
                column.is_kept |= name != unnamed_column(position) or len(table.columns) == 1
                if table.schema:
                    column.types.add(table.schema.field(name).type)
            for texts, batch in _batches_of(table, self._text_columns(table)):
                rows += len(texts)
                blank += texts.count("")
                for number, cells in batch:
                    if (length := _longest_cell(cells)) > longest:
                        longest, longest_place = length, table.place(number)
                for name, values in _by_column(cells for _, cells in batch).items():
                    columns[name].update(values, is_typed=bool(table.schema))
                check_width(table.name, len(columns))
            warnings += [f"{table.name}: {warning}" for warning in table.warnings]
        warnings = first_warnings(warnings)
        if blank:
            warnings.append(
                f"The text is blank in {blank:,} of {rows:,} rows. Their predictions mean nothing."
            )
        schema = pa.schema(
            (name, _common_type(column.types)) for name, column in columns.items() if column.is_kept
        )
        return TableProfile(schema, rows, longest, warnings, longest_place)

    def batches(self, schema: pa.Schema) -> Iterator[Batch]:
        """Yield the rows in batches, each with one array for each column of the schema."""
        for table in self._tables():
            columns = self._text_columns(table)
            for texts, batch in _batches_of(table, columns):
                rows = [cells for _, cells in batch]
                as_typed = [text_as_typed(cells, columns) for cells in rows]
                yield Batch(texts, as_typed, [_array(rows, field) for field in schema])

    def texts(self) -> Iterator[str]:
        for table in self._tables():
            for texts, _ in _batches_of(table, self._text_columns(table)):
                yield from texts

    def _tables(self) -> Iterator[Table]:
        return open_tables(self.source, self.settings, self.trained_on, labelled=self.labelled)

    def _text_columns(self, table: Table) -> tuple[str, ...]:
        return choose_text(table, self.settings.text, self.trained_on)


def _batches_of(table: Table, columns: tuple[str, ...]) -> Iterator[tuple[list[str], list[Row]]]:
    rows = ((table.text_of(*row, columns), row) for row in table.rows)

    def size(each: tuple[str, Row]) -> int:
        text, (_, cells) = each
        return max(len(text), size_of(cells))

    for batch in batched(rows, _BATCH_ROWS, _BATCH_CHARACTERS, size):
        yield [text for text, _ in batch], [row for _, row in batch]


def _longest_cell(cells: Cells) -> int:
    written = (as_text(cell) for cell in cells.values() if isinstance(cell, str | list | dict))
    return max(map(len, written), default=0)


def _by_column(batch: Iterable[Cells]) -> dict[str, list[Any]]:
    columns = defaultdict(list)
    for cells in batch:
        for name, value in cells.items():
            columns[name].append(value)
    return columns


def _type_of(values: list[Any]) -> pa.DataType:
    """Return the Arrow type that holds these values unchanged, or else string."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {str} or (len(kinds) > 1 and kinds != {int, float}):
        return pa.string()
    # Objects and mixed lists have no one Parquet type, so they travel as JSON.
    try:
        kind = pa.array(values).type
    except (pa.ArrowException, OverflowError):
        return pa.json_() if kinds <= {dict, list} else pa.string()
    return pa.json_() if "struct" in str(kind) else kind


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    if len(types) > 1 and all(map(pa.types.is_list, types)):
        types -= {pa.list_(pa.null())}
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    kind = types.pop() if len(types) == 1 else pa.string()
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _array(batch: list[Cells], field: pa.Field) -> pa.Array:
    values = [cells.get(field.name) for cells in batch]
    if field.type in (pa.string(), pa.json_()):
        values = [None if value is None else as_text(value) for value in values]
    elif field.type == pa.float64():
        values = [None if value is None else float(value) for value in values]
    return pa.array(values, field.type)
