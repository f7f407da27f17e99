"""Converts values for the output formats that hold only text and numbers."""

import base64
import datetime
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"\s*[-+](\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula.

    A text that only looks escaped gets one too, so that unescaping gives every text back.
    """
    bare = text.lstrip("'")
    is_formula = _FORMULA_START.match(bare) and not _SIGNED_NUMBER.fullmatch(bare)
    return "'" + text if is_formula else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and escape_formula(text[1:]) == text else text


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return as_json(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=as_text)
    except ValueError:  # JSON has neither NaN nor infinity, so they become null.
        lax = json.dumps(value, default=as_text)
        return as_json(json.loads(lax, parse_constant=lambda _: None))


def python_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*map(_python_values, batch.columns), strict=True)


def _python_values(column: pa.Array) -> list[Any]:
    if column.type == pa.float32():  # Through text, or 0.9 would show as 0.8999999761581421.
        column = column.cast(pa.string()).cast(pa.float64())
    if column.type == pa.json_():
        return [None if text is None else json.loads(text) for text in column.to_pylist()]
    return column.to_pylist()
