"""Reads and writes Parquet in small batches, and saves data frames as Parquet."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.errors import InputError, RunError
from lgda_core.formats.files import InputFile, OutputFile, WriteBatch, check_row_count
from lgda_core.formats.parquet_size import check_parquet_size
from lgda_core.formats.rows import Row, Table, check_width, clean_text, column_names, is_blank

_BATCH_ROWS, _BATCH_BYTES = 250, 32_000_000
_NO_CLASS = -1
_ROW_GROUP_ROWS = 10_000
# A damaged page surfaces as any of these, OSError among them.
_DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError)


def read_parquet(file: InputFile) -> Table:
    path = file.path
    try:
        parquet = pq.ParquetFile(file.stream, buffer_size=1 << 20, pre_buffer=False)
        stored = parquet.schema_arrow
        names = column_names(stored.names)
        check_width(str(path), len(names))
        check_row_count(path, parquet.metadata.num_rows, "rows")
        widest_row = check_parquet_size(file, parquet.metadata)
    except _DAMAGE as error:
        raise _damaged(path, error) from error
    batch_rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (widest_row + 1))
    classes = _class_names(stored)
    periods = {field.name: unit for field in stored if (unit := _period_unit(field))}

    def rows() -> Iterator[Row]:
        number = 1
        try:
            for batch in parquet.iter_batches(batch_rows, use_threads=False):
                batch.validate(full=True)
                named = _name_periods(_name_classes(batch, classes), periods).rename_columns(names)
                yield from enumerate(named.to_pylist(), number)
                number += batch.num_rows
        except MemoryError as error:
            raise RunError(
                f"Memory ran out at row {number} of {path}. Leave out its largest columns."
            ) from error
        except _DAMAGE as error:
            raise _damaged(path, error) from error

    types = [_as_names(field.type) if field.name in classes else field.type for field in stored]
    types = [
        pa.string() if name in periods else kind
        for name, kind in zip(stored.names, types, strict=True)
    ]
    schema = pa.schema(zip(names, types, strict=True))
    return Table(str(path), rows(), columns=names, unit="row", schema=schema)


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Give the names that a Hugging Face schema has for the numbers in some columns."""
    classes = {}
    # The metadata is free-form, and of no use unless it has the expected shape.
    with suppress(KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for field in schema:
            feature, kind = features.get(field.name, {}), field.type
            if pa.types.is_list(kind) or pa.types.is_large_list(kind):
                feature = feature[0] if isinstance(feature, list) else feature.get("feature", {})
                kind = kind.value_type
            if pa.types.is_integer(kind) and feature.get("names"):
                classes[field.name] = list(map(str, feature["names"]))
    return classes


def _as_names(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_integer(kind) else pa.list_(pa.string())


def _name_classes(batch: pa.RecordBatch, classes: dict[str, list[str]]) -> pa.RecordBatch:
    for index, field in enumerate(batch.schema):
        if names := classes.get(field.name):
            cells = [_class_name(cell, names) for cell in batch.column(index).to_pylist()]
            batch = batch.set_column(index, field.name, pa.array(cells, _as_names(field.type)))
    return batch


def _class_name(number: int | list[int] | None, names: list[str]) -> Any:
    if isinstance(number, list):
        return list(filter(None, (_class_name(each, names) for each in number)))
    if number is None or number == _NO_CLASS:
        return None
    if not 0 <= number < len(names):
        raise ValueError(f"its schema names {len(names)} classes, and a row has class {number}")
    return names[number]


def _period_unit(field: pa.Field) -> str:
    """pandas stores a month or a quarter as a count of them. Give its unit, or "" for others."""
    if getattr(field.type, "extension_name", "") == "pandas.period":  # Once pandas has loaded it.
        return field.type.freq
    described = (field.metadata or {}).get(b"ARROW:extension:metadata", b"")
    found = re.fullmatch(rb'\{"freq": "([\w-]+)"\}', described)
    return found[1].decode() if found else ""


def _name_periods(batch: pa.RecordBatch, units: dict[str, str]) -> pa.RecordBatch:
    for name, unit in units.items():
        from pandas import Period

        counts = batch[name].to_pylist()
        cells = [None if at is None else str(Period(ordinal=at, freq=unit)) for at in counts]
        batch = batch.set_column(batch.schema.names.index(name), name, pa.array(cells, pa.string()))
    return batch


def _damaged(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(
        f"{path} is a Parquet file that is damaged or cut short ({cause}). Export it again."
    )


@contextmanager
def write_parquet(out: OutputFile) -> Iterator[WriteBatch]:
    with pq.ParquetWriter(out.draft, out.schema) as file:
        yield lambda columns: file.write_table(pa.table(list(columns), schema=out.schema))


def save_frame(frame: Any, path: Path) -> None:
    """Save a polars or pandas frame, to be read like any file. Equal frames give equal bytes."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    kinds = {kind.__name__ for kind in type(frame).__mro__}
    if "polars" in libraries and kinds & {"DataFrame", "LazyFrame"}:
        series = frame.lazy().collect().get_columns()
        names, columns = [each.name for each in series], [_from_polars(each) for each in series]
    elif "pandas" in libraries and "DataFrame" in kinds:
        names, columns = list(frame.columns), [_from_pandas(each) for _, each in frame.items()]
    else:
        raise InputError(
            f"The data is a {type(frame).__name__}. Give a path, or a polars or pandas DataFrame."
        )
    table = pa.table(columns, names=column_names(names)).combine_chunks()
    try:
        pq.write_table(table, path, row_group_size=_ROW_GROUP_ROWS)
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"The frame has a column that cannot be stored ({error}). Drop that column."
        ) from error


def _from_polars(series: Any) -> pa.Array:
    return _string_array(series.to_list()) if series.dtype.is_object() else series.to_arrow()


def _from_pandas(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # Mixed kinds: 5 and "5 stars".
        return _string_array(series.astype(object).where(series.notna(), None).tolist())


def _string_array(values: list[Any]) -> pa.Array:
    def to_string(value: Any) -> str | None:
        if isinstance(value, list | tuple | set):
            return repr([to_string(item) for item in value])
        return None if is_blank(value) else clean_text(value)

    return pa.array([to_string(value) for value in values], pa.large_string())
