"""Opens the files of a source as tables, with the labels that their names give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from lgda_core.dataset.columns.names import SPLIT_WORDS, header_hints
from lgda_core.dataset.source import SourceFile, list_source, printable
from lgda_core.errors import InputError
from lgda_core.formats.files import InputFile, decode, ending, open_file, split_lines
from lgda_core.formats.headers import count_describing_rows
from lgda_core.formats.limits import MAX_TEXT_CHARACTERS
from lgda_core.formats.registry import read_table
from lgda_core.formats.rows import Row, Table, clean_text, is_blank, text_too_long
from lgda_core.settings.schema import ReadSettings

if TYPE_CHECKING:
    import polars as pl


@contextmanager
def open_table(
    file: SourceFile, settings: ReadSettings, known: Sequence[str] = (), *, labelled: bool = False
) -> Iterator[Table]:
    """Open one file of a source. `known` are further names by which to recognise the header.

    With `labelled`, the lines of a file that is named for their label get a column for it.
    """
    if file.documents:
        yield Table(str(file.path), _document_rows(file, settings.encoding), unit="file")
        return
    if file.tags:
        yield Table(str(file.path), _paired_rows(file.path, file.tags, settings.encoding))
        return
    with _open_rows(file.path, settings, known) as table:
        yield _labelled_by_name(table, file) if labelled else _without_describing_rows(table)


def open_tables(
    source: Path, settings: ReadSettings, known: Sequence[str] = (), *, labelled: bool = False
) -> Iterator[Table]:
    """Yield the table of each file of a source. Each is closed when the next is asked for."""
    files = list_source(source).files
    labelled = labelled and are_named_for_labels(files, settings)
    for file in files:
        with open_table(file, settings, known, labelled=labelled) as table:
            yield table


def are_named_for_labels(files: Sequence[SourceFile], settings: ReadSettings) -> bool:
    """Tell whether these are .txt files of one text a line, none of them a table."""
    for file in files:
        if not file.name or file.documents or file.tags or ending(file.path) != "txt":
            return False
        with _open_rows(file.path, settings, ()) as table:
            if table.has_header or len(table.columns) > 1:
                return False
    return not {file.stem.lower() for file in files} <= SPLIT_WORDS.keys()


@contextmanager
def _open_rows(path: Path, settings: ReadSettings, known: Sequence[str]) -> Iterator[Table]:
    hints = header_hints([*settings.text, *settings.label, *known])
    with open_file(path) as stream:
        size = path.stat().st_size
        file = InputFile(path, stream, size, settings.encoding, settings.sheet, hints)
        with read_table(file) as table:
            yield table


def _without_describing_rows(table: Table) -> Table:
    if count := count_describing_rows(table.head) if table.has_header else 0:
        numbers = [str(number) for number, _ in islice(table.rows, count)]
        del table.head[:count]
        table.warnings.append(
            f"The header goes on in {table.unit} {', '.join(numbers)}, which was not read as data."
        )
    return table


def _labelled_by_name(table: Table, file: SourceFile) -> Table:
    (column,) = table.columns
    texts = ((number, cells.get(column)) for number, cells in table.rows)
    rows = ((number, {"text": text, "label": file.stem}) for number, text in texts if text)
    return Table(table.name, rows, columns=["text", "label"])


def _document_rows(file: SourceFile, encoding: str) -> Iterator[Row]:
    label = "" if file.is_unlabelled else printable(file.path.name)
    for number, path in enumerate(file.documents, 1):
        text = ""
        with open_file(path) as stream:
            for chunk in decode(path, stream, encoding):
                text += chunk
                if len(text) > MAX_TEXT_CHARACTERS:
                    raise text_too_long(str(path))
        yield number, {"file": f"{file.name}/{printable(path.name)}", "text": text, "label": label}


def _paired_rows(texts: Path, tags: Path, encoding: str) -> Iterator[Row]:
    with open_file(texts) as text_file, open_file(tags) as tag_file:
        pairs = zip_longest(
            split_lines(texts, decode(texts, text_file, encoding)),
            split_lines(tags, decode(tags, tag_file, encoding)),
            fillvalue=(0, ""),
        )
        for (text_number, text), (tag_number, line) in pairs:
            if not (text_number and tag_number) and not is_blank(text + line):
                raise InputError(
                    f"{tags if text_number else texts} ends before the file that it is paired "
                    "with. Copy both again."
                )
            yield text_number or tag_number, {"text": text, "tags": line.split()}


def read_columns(path: Path) -> "pl.DataFrame":
    """Read a whole small table. Every cell is a string, or null where it is blank."""
    import polars as pl

    rows = []
    names: dict[str, None] = {}
    for table in open_tables(path, ReadSettings()):
        if not table.has_header:
            raise InputError(f"{table.name} has no header. Add a first row of column names.")
        names |= dict.fromkeys(table.columns)
        for _, cells in table.rows:
            if not all(map(is_blank, cells.values())):
                names |= dict.fromkeys(cells)
                rows.append(cells)
    columns = {name: [clean_text(cells.get(name)) or None for cells in rows] for name in names}
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))
