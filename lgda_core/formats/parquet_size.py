"""Measures what a Parquet file unpacks to. Its own figures count a repeated string only once."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lgda_core.formats import limits
from lgda_core.formats.files import InputFile

_BYTES_OF_AN_ITEM = 8
_CODED_ROWS, _DELTA_ROWS = 10_000, 16  # In a batch.


def check_parquet_size(file: InputFile, metadata: pq.FileMetaData) -> int:
    """Refuse a file that unpacks too far. Return the bytes that repeats may add to one row."""
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    stated = sum(group.total_byte_size for group in groups)
    limits.check_unpacked(file.path, stated, file.size)
    bounds = (limits.MAX_UNPACKED_BYTES, limits.REPEATS_RATIO_APPLIES_FROM_BYTES)
    unpacked = widest_row = 0
    for column in range(metadata.num_columns):
        longest = 0
        for size, longest_here in _sizes(file, metadata, column):
            unpacked, longest = unpacked + size, max(longest, longest_here)
            limits.check_unpacked(file.path, unpacked, file.size, *bounds)
        widest_row += longest
    return widest_row


def _sizes(file: InputFile, metadata: pq.FileMetaData, column: int) -> Iterator[tuple[int, int]]:
    """Yield the bytes of a column's parts, each with those of its longest string."""
    described = metadata.schema.column(column)
    chunks = [metadata.row_group(group).column(column) for group in range(metadata.num_row_groups)]
    values = sum(chunk.num_values for chunk in chunks)
    if described.max_repetition_level:
        yield _BYTES_OF_AN_ITEM * values, 0
    if described.physical_type != "BYTE_ARRAY":
        return
    encodings = " ".join(name for chunk in chunks for name in chunk.encodings)
    # One delta encoding repeats the start of a string, and Arrow can keep neither encoded.
    is_delta = "DELTA" in encodings
    if not is_delta and "DICTIONARY" not in encodings:
        return
    coded = None if is_delta else [column]
    reader = pq.ParquetFile(
        file.stream, metadata=metadata, read_dictionary=coded, buffer_size=1 << 20, pre_buffer=False
    ).reader

    def batches(group: int, rows: int) -> Iterator[pa.Array]:
        stored = reader.iter_batches(rows, [group], [column], use_threads=False)
        return (_leaf(batch.column(0)) for batch in stored)

    for group in range(len(chunks)):
        first = None if is_delta else next(batches(group, 1), None)
        if isinstance(first, pa.DictionaryArray) and len(first.dictionary):
            # Most files are far below the limit even if every value is the dictionary's longest.
            longest = int(_lengths(first.dictionary).max())
            if values * longest * metadata.num_columns < file.size * limits.MAX_PACKING_RATIO:
                yield 0, longest
                continue
        for lengths in map(_lengths, batches(group, _DELTA_ROWS if is_delta else _CODED_ROWS)):
            yield int(lengths.sum()), int(lengths.max(initial=0))


def _leaf(array: pa.Array) -> pa.Array:
    if isinstance(array, pa.ExtensionArray):
        return _leaf(array.storage)
    if pa.types.is_struct(array.type):
        return _leaf(array.field(0))
    return _leaf(array.values) if pa.types.is_nested(array.type) else array


def _lengths(strings: pa.Array) -> np.ndarray:
    if isinstance(strings, pa.DictionaryArray):
        return _lengths(strings.dictionary)[strings.indices.drop_null().to_numpy()]
    if pa.types.is_decimal(strings.type):
        return np.zeros(0)
    return pc.binary_length(strings.cast(pa.large_binary())).fill_null(0).to_numpy()
