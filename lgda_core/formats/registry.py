"""Lists the formats, and picks the one for a file. A new format is a module and a row here."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lgda_core.errors import InputError
from lgda_core.formats.archive import is_archive, open_member
from lgda_core.formats.files import (
    OFFICE_SIGNATURE,
    ZIP_SIGNATURE,
    InputFile,
    OutputFile,
    TableProfile,
    WriteBatch,
    ending,
    is_gzipped,
)
from lgda_core.formats.parquet import read_parquet, write_parquet
from lgda_core.formats.rows import Table
from lgda_core.formats.text.delimited import read_delimited, write_delimited
from lgda_core.formats.text.fasttext import is_fasttext, read_fasttext
from lgda_core.formats.text.json_records import (
    is_json,
    read_json,
    write_json_array,
    write_json_lines,
)
from lgda_core.formats.workbooks.reading import read_workbook
from lgda_core.formats.workbooks.writing import check_sheet_size, write_workbook

Writer = Callable[[OutputFile], AbstractContextManager[WriteBatch]]

# Text formats that are refused by name, each known by how it starts.
_NOT_READ = {
    "a web page or XML": re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE),
    "Weka's ARFF": re.compile(r"(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE),
    "Rasa's YAML": re.compile(r"(\s*+(#.*+|---|version:.*+))*+\s*+nlu: *\n"),
    "Rasa's Markdown": re.compile(r"\s*## intent:"),
}


@dataclass(frozen=True)
class Format:
    family: str  # Shared by formats that are read alike. It is in cache keys: never rename it.
    endings: tuple[str, ...]
    read: Callable[[InputFile], Table]
    write: Writer | None = None
    signature: bytes = b""  # A binary format is recognised by these first bytes alone.
    detect: Callable[[str], bool] = lambda start: False  # Recognises a text format's start.
    check_size: Callable[[TableProfile], None] | None = None  # Before it is written.


PLAIN_TEXT = Format("other", ("txt",), partial(read_delimited, may_be_prose=True))
# A text file is read by the first row that has its ending or detects it, or else as PLAIN_TEXT.
FORMATS = (
    Format("parquet", ("parquet",), read_parquet, write_parquet, signature=b"PAR1"),
    Format(
        "xlsx", ("xlsx",), read_workbook, write_workbook, ZIP_SIGNATURE, check_size=check_sheet_size
    ),
    Format("xls", ("xls",), read_workbook, signature=OFFICE_SIGNATURE),
    Format("ods", ("ods",), read_workbook, signature=ZIP_SIGNATURE),
    Format("json", ("jsonl", "ndjson"), read_json, write_json_lines, detect=is_json),
    Format("json", ("json",), read_json, write_json_array),
    Format("fasttext", (), read_fasttext, detect=is_fasttext),
    Format("table", ("csv",), read_delimited, write_delimited),
    Format("table", ("tsv",), read_delimited, partial(write_delimited, separator="\t")),
    Format("table", ("tab",), read_delimited),
    PLAIN_TEXT,
)
BY_ENDING = {name: each for each in FORMATS for name in each.endings}


@contextmanager
def read_table(file: InputFile) -> Iterator[Table]:
    """Read a file of any format. Its contents decide the format before its name does."""
    with open_member(file, BY_ENDING) if is_archive(file) else nullcontext(file) as data:
        signed = (each for each in FORMATS if each.signature)
        binary = next((each for each in signed if data.starts_with(each.signature)), None)
        if data.sheet and not (binary and binary.read is read_workbook):
            raise InputError(
                f"{data.path} is not a workbook, so it has no sheets. Leave out --sheet."
            )
        table = (binary or _text_format(data)).read(data)
        if not table.head and not (table.columns and table.has_header):
            raise InputError(f"{table.name} is empty: it has no rows. Export it again.")
        yield table


def _text_format(file: InputFile) -> Format:
    start, named = file.start(), text_format_of_name(file.path)
    for kind, pattern in _NOT_READ.items():
        if pattern.match(start):
            raise InputError(f"{file.path} is {kind}, not a table. Export its rows as CSV.")
    return next(each for each in FORMATS if each is named or each.detect(start))


def text_format_of_name(path: Path) -> Format:
    """Return the text format for a file's ending. A binary one's counts as plain text."""
    named = BY_ENDING.get(ending(path), PLAIN_TEXT)
    return PLAIN_TEXT if named.signature else named


def output_format(out: Path) -> Format:
    """Return the format of a path's ending, or raise InputError if it cannot be written."""
    named = BY_ENDING.get(ending(out))
    if named and named.write and not (named.signature and is_gzipped(out)):
        return named
    text, binary = _output_endings(binary=False), _output_endings(binary=True)
    raise InputError(
        f"{out} does not end in a format that can be written. Give --out a name that ends in "
        f"{text}, with or without .gz, or in {binary}."
    )


def _output_endings(*, binary: bool) -> str:
    chosen = (each for each in FORMATS if each.write and bool(each.signature) == binary)
    *others, last = sorted(f".{each.endings[0]}" for each in chosen)
    return f"{', '.join(others)} or {last}"
