"""The one reader of a source's rows. Training, evaluation and prediction all go through it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lgda_core.dataset.columns.choice import choose_text
from lgda_core.dataset.source import SourceFile, list_source, printable, require_file, unchanged
from lgda_core.dataset.tables import open_table
from lgda_core.errors import InputError
from lgda_core.formats.rows import (
    Cells,
    Table,
    batched,
    check_width,
    clean_text,
    first_warnings,
    is_blank,
    size_of,
    text_as_typed,
    unnamed_column,
)
from lgda_core.formats.values import as_text
from lgda_core.settings.schema import ReadSettings

_BATCH_ROWS = 2000
_BATCH_CHARACTERS = 8_000_000


class Profile(NamedTuple):
    schema: pa.Schema
    rows: int
    warnings: list[str]


class Batch(NamedTuple):
    texts: list[str]
    as_typed: list[str]  # With the cells' own spaces and line ends, for offsets into them.
    columns: list[pa.Array]
    file: str  # Its name within the folder or pattern. No batch has rows of two files.


@dataclass(frozen=True)
class Inputs:
    """Each method makes a pass of its own over the source."""

    source: Path
    settings: ReadSettings = field(default_factory=ReadSettings)
    trained_on: Sequence[str] = ()  # The text columns of the model that is to read the rows.
    labelled: bool = False  # Whether each file's name is the label of its lines.

    def tables(self) -> Iterator[tuple[SourceFile, Table]]:
        """Yield each file with its table, which is closed when the next is asked for."""
        for file in list_source(self.source):
            with open_table(file, self.settings, self.trained_on, labelled=self.labelled) as table:
                yield file, table

    def unchanged(self) -> AbstractContextManager[None]:
        """Raise TransientError if the passes within the block may not give the same rows."""
        return unchanged(self.source)

    def rows(self) -> Iterator[tuple[Table, int, Cells]]:
        return ((table, *row) for _, table in self.tables() for row in table.rows)

    def texts(self) -> Iterator[str]:
        return (text for batch in self.batches(pa.schema([])) for text in batch.texts)

    def profile(self) -> Profile:
        """Find the schema and size. This reads every row, since any may add a column or type."""
        types: dict[str, set[pa.DataType]] = {}
        # A column with no name and no values is only a trailing separator.
        kept: set[str] = set()
        warnings, count, blank = [], 0, 0
        for _, table in self.tables():
            for position, name in enumerate(table.columns, 1):
                stored = table.schema.field(name).type if table.schema else pa.null()
                types.setdefault(name, set()).add(stored)
                if name != unnamed_column(position) or len(table.columns) == 1:
                    kept.add(name)
            for texts, rows in _batches_of(table, self._text_columns(table)):
                count += len(texts)
                blank += texts.count("")
                for name, values in _by_column(rows).items():
                    if not table.schema:
                        types.setdefault(name, set()).add(_type_of(values))
                    if not all(map(is_blank, values)):
                        kept.add(name)
                check_width(table.name, len(types))
            warnings += [f"{table.name}: {warning}" for warning in table.warnings]
        warnings = first_warnings(warnings)
        if blank:
            warnings.append(
                f"The text is blank in {blank:,} of {count:,} rows. Ignore their predictions."
            )
        schema = pa.schema((name, _common_type(types[name])) for name in types if name in kept)
        return Profile(schema, count, warnings)

    def batches(self, schema: pa.Schema) -> Iterator[Batch]:
        """Yield the rows in batches, each with one array for each column of the schema."""
        for file, table in self.tables():
            name = file.name or printable(file.path.name)
            columns = self._text_columns(table)
            for texts, rows in _batches_of(table, columns):
                as_typed = [text_as_typed(cells, columns) for cells in rows]
                yield Batch(texts, as_typed, [_array(rows, column) for column in schema], name)

    def take(self, schema: pa.Schema, positions: np.ndarray) -> pa.Table:
        """Give the rows at these positions, which count from 0 through all the files."""
        records, start, rising = [], 0, np.sort(positions)
        for batch in self.batches(schema):
            own = rising[(start <= rising) & (rising < start + len(batch.texts))]
            records.append(pa.record_batch(batch.columns, schema=schema).take(own - start))
            start += len(batch.texts)
        return pa.Table.from_batches(records, schema).take(np.searchsorted(rising, positions))

    def _text_columns(self, table: Table) -> tuple[str, ...]:
        return choose_text(table, self.settings.text, self.trained_on)


def read_columns(file: str | Path, role: str = "file") -> dict[str, list[str]]:
    """Read a whole small table as strings, with its columns' names in lower case."""
    rows: list[Cells] = []
    names: list[str] = []
    for _, table in Inputs(require_file(file, role)).tables():
        if not table.has_header:
            raise InputError(f"{table.name} has no header. Add a first row of column names.")
        rows += [cells for _, cells in table.rows if not all(map(is_blank, cells.values()))]
        names += dict.fromkeys([*table.columns, *_by_column(rows)])
    return {name.casefold(): [clean_text(cells.get(name)) for cells in rows] for name in names}


def _batches_of(table: Table, columns: tuple[str, ...]) -> Iterator[tuple[list[str], list[Cells]]]:
    for batch in batched(table.rows, _BATCH_ROWS, _BATCH_CHARACTERS, size_of):
        yield [table.text_of(*row, columns) for row in batch], [cells for _, cells in batch]


def _by_column(batch: list[Cells]) -> dict[str, list[Any]]:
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


def _array(batch: list[Cells], column: pa.Field) -> pa.Array:
    values = [cells.get(column.name) for cells in batch]
    if column.type in (pa.string(), pa.json_()):
        values = [None if value is None else as_text(value) for value in values]
    elif column.type == pa.float64():
        values = [None if value is None else float(value) for value in values]
    return pa.array(values, column.type)
