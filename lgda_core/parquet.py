"""Parquet, a batch at a time, so that no stage holds a whole corpus."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_ROWS_IN_GROUP = 10_000
_ROWS_IN_BATCH = 2_000

Batch = TypeVar("Batch")


class ReproducibleWriter:
    """Writes files whose bytes depend on the rows alone, not on the batches that they came in.

    Cache keys hash these bytes.
    """

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._writer = pq.ParquetWriter(path, schema, compression="zstd")
        self._waiting = schema.empty_table()
        # One group is compressed and written while the caller makes the next.
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._thread.submit(lambda: None)

    def write(self, rows: pa.Table) -> None:
        self._waiting = pa.concat_tables([self._waiting, rows.cast(self._waiting.schema)])
        while len(self._waiting) >= _ROWS_IN_GROUP:
            self._write_group()

    def _write_group(self) -> None:
        group = self._waiting.slice(0, _ROWS_IN_GROUP).combine_chunks()
        self._writing.result()
        self._writing = self._thread.submit(self._writer.write_table, group)
        self._waiting = self._waiting.slice(_ROWS_IN_GROUP)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._writer, self._thread:
            if error_type is None:
                if len(self._waiting):
                    self._write_group()
                self._writing.result()


def column_batches(path: Path, column: str) -> Iterator[pa.Array]:
    """Stream one column. Files with the same number of rows yield batches of the same lengths."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for batch in _ahead(file.iter_batches(_ROWS_IN_BATCH, columns=[column], use_threads=False)):
            yield batch[column]


def coded_batches(tokens: Path) -> Iterator[pa.Array]:
    """Stream lists of tokens as codes into a dictionary, which is four times as fast to count."""
    with pq.ParquetFile(tokens, pre_buffer=False, read_dictionary=["tokens.list.element"]) as file:
        groups = map(partial(file.read_row_group, use_threads=False), range(file.num_row_groups))
        for group in _ahead(groups):
            yield from group["tokens"].chunks


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Read each batch in a thread, while the caller works on the one before."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def selected_batches(path: Path, column: str, rows: np.ndarray) -> Iterator[pa.Array]:
    """Stream these rows of one column. `rows` must be in ascending order."""
    start = 0
    for batch in column_batches(path, column):
        first, last = np.searchsorted(rows, [start, start + len(batch)])
        if first < last:
            yield batch.take(rows[first:last] - start)
        start += len(batch)


def read_texts(path: Path, rows: np.ndarray) -> list[str]:
    """Read these rows of the column `text`. `rows` must be in ascending order."""
    return [text for batch in selected_batches(path, "text", rows) for text in batch.to_pylist()]


def read_column(path: Path, column: str) -> pa.Array:
    with pq.ParquetFile(path) as file:
        return file.read([column])[column].combine_chunks()


def count_rows(path: Path) -> int:
    return pq.read_metadata(path).num_rows


def count_values(path: Path) -> int:
    """The items in all the lists of a file's first column, where an empty list counts as one."""
    metadata = pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.column(0).num_values for group in groups)
