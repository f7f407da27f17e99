"""Take the texts from a pandas or polars frame, and add columns to one. Neither is imported."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from lgda_core.dataset.columns.choice import choose_text
from lgda_core.errors import InputError
from lgda_core.formats.rows import Row, Table, column_names, new_names, text_as_typed

logger = logging.getLogger(__name__)


def is_frame(value: object) -> bool:
    return hasattr(value, "collect_schema") or hasattr(value, "columns")


def is_missing(cell: object) -> bool:
    """Frames mark a missing value with None, NaN or pandas' NA."""
    return not isinstance(cell, str) and (cell is None or str(cell) in ("nan", "<NA>"))


def texts_of(
    frame: Any, trained_on: Sequence[str], asked: str | Sequence[str] | None = None
) -> list[str]:
    """Choose and join the text columns as those of a file are. The texts stay as typed."""
    if hasattr(frame, "collect"):
        raise InputError("The frame is a LazyFrame. Call its collect() method first.")
    if not is_frame(frame):
        raise InputError(f"Give a pandas or polars DataFrame, not a {type(frame).__name__}.")
    names = column_names(frame.columns)
    # Having a schema marks the names as a real header. Its types are not needed.
    schema = pa.schema((name, pa.null()) for name in names)
    table = Table("The frame", _rows(frame, names), columns=names, schema=schema)
    wanted = [asked] if isinstance(asked, str) else list(map(str, asked or ()))
    try:
        columns = choose_text(table, wanted, trained_on)
    except InputError as error:
        raise InputError(_for_python(str(error))) from None
    for warning in table.warnings:
        logger.warning("Warning: %s", _for_python(warning))
    return [text_as_typed(cells, columns) for _, cells in table.rows]


def with_columns(frame: Any, added: pa.Table) -> Any:
    """Give a new frame of the same kind. A column of the user's is renamed, and never replaced."""
    renamed = new_names(frame.columns, added.column_names)
    if hasattr(frame, "hstack"):
        return frame.rename(renamed).hstack(type(frame)(added))
    columns = {
        name: column.to_pylist() if pa.types.is_list(column.type) else column.to_numpy()
        for name, column in zip(added.column_names, added.columns, strict=True)
    }
    # By position, as an index may have repeats.
    own = frame.rename(columns=renamed).reset_index(drop=True)
    return own.join(type(frame)(columns)).set_axis(frame.index)


def _rows(frame: Any, names: list[str]) -> Iterator[Row]:
    if hasattr(frame, "iter_rows"):
        rows = frame.iter_rows()
    else:
        rows = frame.to_numpy(dtype=object, copy=True)
        rows[frame.isna().to_numpy(dtype=bool)] = None
    return enumerate((dict(zip(names, row, strict=True)) for row in rows), 1)


def _for_python(message: str) -> str:
    return message.replace("--text", "predict_frame's text=")
