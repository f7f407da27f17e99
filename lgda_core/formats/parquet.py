"""Reads Parquet in small batches, and saves data frames as Parquet."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lgda_core.errors import InputError, RunError
from lgda_core.formats.files import InputFile, damaged
from lgda_core.formats.limits import check_rows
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
        check_rows(path, parquet.metadata.num_rows, "rows")
        widest_row = check_parquet_size(file, parquet.metadata)
    except _DAMAGE as error:
        raise damaged(path, "a Parquet file", error) from error
    batch_rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (widest_row + 1))
    types = dict(zip(names, stored.types, strict=True))
    namers = {}
    for name, field in zip(names, stored, strict=True):
        if namer := _class_namer(field, stored) or _period_namer(field):
            namers[name] = namer
            types[name] = pa.list_(pa.string()) if pa.types.is_nested(field.type) else pa.string()

    def rows() -> Iterator[Row]:
        number = 0
        try:
            for batch in parquet.iter_batches(batch_rows, use_threads=False):
                batch.validate(full=True)
                for cells in batch.rename_columns(names).to_pylist():
                    number += 1
                    cells.update({name: namer(cells[name]) for name, namer in namers.items()})
                    yield number, cells
        except MemoryError as error:
            raise RunError(
                f"Memory ran out at row {number + 1} of {path}. Remove its largest columns."
            ) from error
        except _DAMAGE as error:
            raise damaged(path, "a Parquet file", error) from error

    return Table(str(path), rows(), columns=names, unit="row", schema=pa.schema(types))


def _class_namer(field: pa.Field, schema: pa.Schema) -> Callable[[Any], Any] | None:
    """Give a function from class numbers to names, if a Hugging Face schema has them."""
    # The metadata is free-form, and of no use unless it has the expected shape.
    with suppress(KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError):
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][field.name]
        kind = field.type
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            feature = feature[0] if isinstance(feature, list) else feature["feature"]
            kind = kind.value_type
        if pa.types.is_integer(kind) and feature["names"]:
            return partial(_class_name, names=list(map(str, feature["names"])))
    return None


def _class_name(number: int | list[int] | None, names: list[str]) -> Any:
    if isinstance(number, list):
        return list(filter(None, (_class_name(each, names) for each in number)))
    if number is None or number == _NO_CLASS:
        return None
    if not 0 <= number < len(names):
        raise ValueError(f"its schema names {len(names)} classes, and a row has class {number}")
    return names[number]


def _period_namer(field: pa.Field) -> Callable[[Any], Any] | None:
    """pandas stores a month or a quarter as a count. Give a function that spells it out."""
    described = (field.metadata or {}).get(b"ARROW:extension:metadata", b"")
    if getattr(field.type, "extension_name", "") == "pandas.period":  # Once pandas has loaded it.
        described = field.type.__arrow_ext_serialize__()
    if not (unit := re.fullmatch(rb'\{"freq": "([\w-]+)"\}', described)):
        return None
    from pandas import Period

    return lambda at: None if at is None else str(Period(ordinal=at, freq=unit[1].decode()))


def save_frame(frame: Any, path: Path) -> None:
    """Save a polars or pandas frame, to be read like any file. Equal frames give equal bytes."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(frame).__mro__}
    if kinds & {"polars.DataFrame", "polars.LazyFrame"}:
        series = frame.lazy().collect().get_columns()
        names, columns = [each.name for each in series], [_from_polars(each) for each in series]
    elif "pandas.DataFrame" in kinds:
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
