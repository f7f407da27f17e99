"""Parses a column of dates. The whole column decides whether the day or month comes first."""

import math
import re
import warnings
from array import array
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from dateutil import parser

from lgda_core.dataset.splits import SECONDS_IN_DAY
from lgda_core.errors import InputError
from lgda_core.formats.rows import clean_text, listing

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2,4}\b")
_HAS_YEAR = re.compile(r"\d{4}|\d+[-/. ]\w+[-/. ]\d\d")
_CJK_MARKS = str.maketrans({"年": "-", "月": "-", "日": " "})
_FIRST_OF_YEAR = datetime(2000, 1, 1)
# Spreadsheets count days, and this is their number for the first of 1970.
_SPREADSHEET_EPOCH = 25_569
_MOST_SECONDS = 10**11


class Dates:
    def __init__(self, order: str) -> None:
        self._order = order
        self._readings = {"day-first": array("d"), "month-first": array("d")}
        # For each order, a date that can be read only in it.
        self._unambiguous: dict[str, str] = {}
        self._ambiguous = ""

    def add(self, cell: object) -> None:
        """Parse one cell. The caller adds the place to any InputError."""
        typed = clean_text(cell)
        match = _YEAR_LAST.search(typed) if not typed[:4].isdecimal() else None
        for order, seconds in self._readings.items():
            seconds.append(_seconds(typed, day_first=bool(match) and order == "day-first"))
        if not match:
            return
        first, second = int(match[1]), int(match[3])
        if first > 12 or (match[2] == "." and second <= 12):
            self._unambiguous.setdefault("day-first", typed)
        elif second > 12:
            self._unambiguous.setdefault("month-first", typed)
        elif first != second:
            self._ambiguous = typed

    def seconds(self) -> np.ndarray:
        """Return the seconds since 1970 for each row, or NaN for a row with no date."""
        if self._order != "auto":
            return np.asarray(self._readings[self._order])
        if self._ambiguous and len(self._unambiguous) != 1:
            raise InputError(
                f"It is unclear whether the date {self._ambiguous!r} starts with the day or the "
                "month. Give --set read.date_order=day-first, or month-first."
            )
        return np.asarray(self._readings[next(iter(self._unambiguous), "day-first")])


@lru_cache(maxsize=4096)
def _seconds(typed: str, *, day_first: bool) -> float:
    if not typed:
        return math.nan
    try:
        moment = _parse_date(typed, day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"has the unreadable date {listing([typed])}. Write it as in 2026-12-31."
        ) from None


def _parse_date(typed: str, day_first: bool) -> datetime:
    if _NUMBER.fullmatch(typed) and len(typed) not in (4, 8, 14):
        return _from_count(float(typed.replace(",", ".")))
    with suppress(ValueError):
        return datetime.fromisoformat(typed)
    if _NUMBER.fullmatch(typed) and not typed.isdecimal():
        return _from_count(float(typed.replace(",", ".")))
    if not _HAS_YEAR.search(typed):
        raise ValueError("no year")
    # A zone's name, such as CET, is not known to the parser. Hours matter little here.
    with warnings.catch_warnings(action="ignore"):
        return parser.parse(typed.translate(_CJK_MARKS), default=_FIRST_OF_YEAR, dayfirst=day_first)


def _from_count(count: float) -> datetime:
    """Convert a spreadsheet's day number, or Unix time in seconds, milliseconds or finer."""
    if count < 100_000:
        count = (count - _SPREADSHEET_EPOCH) * SECONDS_IN_DAY
    while _MOST_SECONDS < count < math.inf:
        count /= 1000
    return datetime.fromtimestamp(count, UTC)
