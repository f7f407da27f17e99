"""Opens the files of a source as tables, with the labels that their names give."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice, zip_longest
from pathlib import Path

from lgda_core.dataset.source import SourceFile, printable
from lgda_core.errors import InputError
from lgda_core.formats.files import ending, open_input
from lgda_core.formats.headers import count_describing_rows
from lgda_core.formats.limits import MAX_TEXT_CHARACTERS
from lgda_core.formats.names import SPLIT_WORDS
from lgda_core.formats.reading import read_table
from lgda_core.formats.rows import Row, Table, is_blank, text_too_long
from lgda_core.settings.schema import ReadSettings


@contextmanager
def open_table(
    file: SourceFile, settings: ReadSettings, known: Sequence[str] = (), *, labelled: bool = False
) -> Iterator[Table]:
    """Open one file of a source. `known` are further names by which to recognise the header.

    With `labelled`, the lines of a file that is named for their label get a column for it.
    """
    if file.documents:
        yield Table(str(file.path), _document_rows(file, settings.encoding), unit="file")
    elif file.tags:
        yield Table(str(file.path), _paired_rows(file.path, file.tags, settings.encoding))
    else:
        with _open(file.path, settings, known) as table:
            yield _labelled_by_name(table, file) if labelled else _without_describing_rows(table)


def are_named_for_labels(files: Sequence[SourceFile], settings: ReadSettings) -> bool:
    """Tell whether these are .txt files of one text a line, none of them a table."""
    for file in files:
        if not file.name or file.documents or file.tags or ending(file.path) != "txt":
            return False
        with _open(file.path, settings, ()) as table:
            if table.has_header or len(table.columns) > 1:
                return False
    return not {file.stem.lower() for file in files} <= SPLIT_WORDS.keys()


def _open(path: Path, asked: ReadSettings, known: Sequence[str]) -> AbstractContextManager[Table]:
    return read_table(path, asked.encoding, asked.sheet, [*asked.text, *asked.label, *known])


def _without_describing_rows(table: Table) -> Table:
    if count := count_describing_rows(table.head) if table.has_header else 0:
        numbers = [str(number) for number, _ in islice(table.rows, count)]
        del table.head[:count]
        table.warnings.append(
            f"The header continues in {table.unit} {', '.join(numbers)}. The data starts below it."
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
        with open_input(path, encoding) as document:
            for chunk in document.chunks():
                text += chunk
                if len(text) > MAX_TEXT_CHARACTERS:
                    raise text_too_long(str(path))
        yield number, {"file": f"{file.name}/{printable(path.name)}", "text": text, "label": label}


def _paired_rows(texts: Path, tags: Path, encoding: str) -> Iterator[Row]:
    with open_input(texts, encoding) as text_file, open_input(tags, encoding) as tag_file:
        pairs = zip_longest(text_file.lines(), tag_file.lines(), fillvalue=(0, ""))
        for (text_number, text), (tag_number, line) in pairs:
            if not (text_number and tag_number) and not is_blank(text + line):
                raise InputError(
                    f"{texts} and {tags} must have equally many lines. Copy both again."
                )
            yield text_number or tag_number, {"text": text, "tags": line.split()}
