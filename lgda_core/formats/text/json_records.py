"""Reads JSON Lines and JSON arrays, one record at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lgda_core.errors import InputError
from lgda_core.formats.files import InputFile, ending
from lgda_core.formats.grid import table_of_grid
from lgda_core.formats.headers import SAMPLED_ROWS, Header, count_given, find_header
from lgda_core.formats.limits import MAX_JSON_DEPTH, MAX_RECORD_CHARACTERS
from lgda_core.formats.nested import storable
from lgda_core.formats.rows import Cells, Table, check_width, clean_text, peek

_JSON_START = re.compile(r'\s*+((\[\s*+)?\{|\[\s*+\[)\s*"')
_ARRAY_OF_ROWS = re.compile(r"\[\s*+([\[\]{]|\Z)")
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder()

_Record = tuple[int, Any]  # A line or record number, and an object or a list of cells.


def is_json(start: str) -> bool:
    return bool(_JSON_START.match(start))


def read_json(file: InputFile, given: Sequence[str]) -> Table:
    first, records = peek(_Scanner(file.path, file.chunks()).records(), 2)
    unit = "line"
    is_document = len(first) == 1 and ending(file.path) not in ("jsonl", "ndjson")
    if is_document and isinstance(first[0][1], dict) and (wrapped := _unwrap(first[0][1])):
        first, records = peek(enumerate(wrapped, 1), 1)
        unit = "record"
    if first and isinstance(first[0][1], list):
        return _table_of_lists(str(file.path), records, unit, given)
    return Table(str(file.path), records, unit=unit)


def _table_of_lists(
    name: str, records: Iterator[_Record], unit: str, given: Sequence[str]
) -> Table:
    """Read rows that are lists: pairs of a text and a label, or cells under a header."""
    sample, records = peek(records, SAMPLED_ROWS)
    rows = [row for _, row in sample]
    header = find_header(rows, given)
    is_named = header.known_names == 2 or count_given(list(map(clean_text, rows[0])), given)
    if not is_named and {len(row) for row in rows} == {2}:
        records = chain([(0, _names_of_pair(rows))], records)
        header = Header(0, present=True, width=2, known_names=2)
    return table_of_grid(name, records, header, unit, [])


def _names_of_pair(pairs: list[list[Any]]) -> list[str]:
    """The text comes first, unless the second item is both longer and more varied."""
    firsts = [first for first, _ in pairs if isinstance(first, str)]
    seconds = [second for _, second in pairs if isinstance(second, str)]
    is_longer = sum(map(len, seconds)) > sum(map(len, firsts))
    is_swapped = is_longer and len(set(seconds)) > len(set(firsts))
    return ["label", "text"] if is_swapped else ["text", "label"]


def _unwrap(document: Cells) -> list[Any]:
    """Find the rows in a file that is one object: a list under a key, or a frame by columns."""
    values = list(document.values())
    lists = [value for value in values if value and isinstance(value, list)]
    record_lists = [items for items in lists if all(isinstance(item, dict) for item in items)]
    if len(record_lists) == 1:
        return record_lists[0]
    rows, names = document.get("data") or document.get("values"), document.get("columns")
    if isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [names, *rows] if isinstance(names, list) else rows
    if len(lists) == len(values) and len({len(items) for items in lists}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        indexes = dict.fromkeys(index for column in values for index in column)
        if all(index.isdecimal() for index in indexes):
            return [{name: document[name].get(index) for name in document} for index in indexes]
    return []


class _Scanner:
    """Decodes objects, or lists, that follow one another, bare or in an array, and counts lines.

    ijson cannot do this: it gives no line numbers, refuses the NaN that Python and pandas
    write, and fails on half of a surrogate pair.
    """

    def __init__(self, path: Path, chunks: Iterator[str]) -> None:
        self.path = path
        self.chunks = chunks
        self.text = ""
        self.position = 0
        self.line = 1

    def records(self) -> Iterator[_Record]:
        self._next_character()
        in_array = bool(_ARRAY_OF_ROWS.match(self.text, self.position))
        self._move_to(self.position + in_array)
        opening = self._next_character()
        while character := self._next_character():
            if character == opening and opening in "{[":
                yield self.line, self._record()
            elif character == "]" and in_array:
                in_array = False
                self._move_to(self.position + 1)
            else:
                raise self._error(
                    'is not a JSON object. Each row must be one, as in {"text": "...", "label": 1}'
                )
        if in_array:
            raise self._error("ends inside the JSON array. The file is cut short: export it again")

    def _next_character(self) -> str:
        while True:
            gap = _BETWEEN_RECORDS.match(self.text, self.position)
            self._move_to(gap.end() if gap else self.position)
            if self.position < len(self.text):
                return self.text[self.position]
            if not self._read_more():
                return ""

    def _record(self) -> Any:
        try:
            record, end = self._decode()
            source = self.text[self.position : end]
            may_be_deep = source.count("{") + source.count("[") > MAX_JSON_DEPTH
            if may_be_deep or _SURROGATE_ESCAPE.search(source):
                record = storable(record)
        except RecursionError as error:
            raise self._error(f"nests JSON deeper than the limit of {MAX_JSON_DEPTH}") from error
        except ValueError as error:
            raise self._error("holds a number with too many digits. Put it in quotes") from error
        check_width(str(self.path), len(record))
        self._move_to(end)
        return record

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend an error before the last line.
                is_final = self.text.find("\n", error.pos) >= 0
                if not is_final and len(self.text) - self.position > MAX_RECORD_CHARACTERS:
                    raise self._error(
                        "starts a JSON record that is broken, or longer than the limit of "
                        f"{MAX_RECORD_CHARACTERS:,} characters. Save each row on its own line"
                    ) from error
                if is_final or not self._read_more():
                    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                    raise self._error(
                        f"starts a broken JSON record ({cause}). Repair or remove that record"
                    ) from error

    def _read_more(self) -> bool:
        """Double the unread text, so that a long record is parsed only a few times."""
        unread = self.text[self.position :]
        pieces, size = [unread], 0
        for chunk in self.chunks:
            pieces.append(chunk)
            size += len(chunk)
            if size > min(len(unread), MAX_RECORD_CHARACTERS - len(unread)):
                break
        self.text, self.position = "".join(pieces), 0
        return size > 0

    def _move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _error(self, what: str) -> InputError:
        return InputError(f"{self.path}, line {self.line} {what}.")
