"""Picks the reader for a file. Its contents decide before its name does."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from lgda_core.errors import InputError
from lgda_core.formats.archive import is_archive, open_member
from lgda_core.formats.files import OFFICE_SIGNATURE, ZIP_SIGNATURE, InputFile, ending, open_input
from lgda_core.formats.parquet import read_parquet
from lgda_core.formats.rows import Table
from lgda_core.formats.text.delimited import read_delimited
from lgda_core.formats.text.fasttext import is_fasttext, read_fasttext
from lgda_core.formats.text.json_records import is_json, read_json
from lgda_core.formats.workbooks.reading import read_workbook

_JSON_ENDINGS, _TABLE_ENDINGS = ("jsonl", "ndjson", "json"), ("csv", "tsv", "tab")
DATA_ENDINGS = (*_JSON_ENDINGS, *_TABLE_ENDINGS, "txt", "parquet", "xlsx", "xls", "ods")
# Text formats that are refused by name, each known by how it starts.
_NOT_READ = {
    "a PDF": re.compile("%PDF-"),
    "a web page or XML": re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE),
    "Weka's ARFF": re.compile(r"(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE),
    "Rasa's YAML": re.compile(r"(\s*+(#.*+|---|version:.*+))*+\s*+nlu: *\n"),
    "Rasa's Markdown": re.compile(r"\s*## intent:"),
}


@contextmanager
def read_table(path: Path, encoding: str, sheet: str, given: Sequence[str]) -> Iterator[Table]:
    with (
        open_input(path, encoding) as opened,
        open_member(opened, DATA_ENDINGS) if is_archive(opened) else nullcontext(opened) as file,
    ):
        table = _read(file, sheet, given)
        if not table.head and not (table.columns and table.has_header):
            raise InputError(f"{table.name} is empty: it has no rows. Export it again.")
        yield table


def _read(file: InputFile, sheet: str, given: Sequence[str]) -> Table:
    if file.starts_with(ZIP_SIGNATURE) or file.starts_with(OFFICE_SIGNATURE):
        return read_workbook(file, sheet, given)
    if sheet:
        raise InputError(f"{file.path} is not a workbook, so it has no sheets. Leave out --sheet.")
    if file.starts_with(b"PAR1"):
        return read_parquet(file)
    for kind, pattern in _NOT_READ.items():
        if pattern.match(file.start):
            raise InputError(f"{file.path} is {kind}, not a table. Export its rows as CSV.")
    if named_format(file.path) == "json" or is_json(file.start):
        return read_json(file, given)
    if is_fasttext(file.start):
        return read_fasttext(file)
    return read_delimited(file, given, may_be_prose=named_format(file.path) != "table")


def named_format(path: Path) -> str:
    """Tell whether a file is named as JSON or as a table, which affects how it is read."""
    if ending(path) in _JSON_ENDINGS:
        return "json"
    return "table" if ending(path) in _TABLE_ENDINGS else "other"
