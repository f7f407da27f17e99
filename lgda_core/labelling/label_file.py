"""The labelled file is the only record of the answers. Each answer rewrites it atomically."""

import fcntl
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from lgda_core.dataset.columns.choice import LABEL, PICKED, choose_text
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.labels.label_list import (
    Entry,
    extend_list_beside,
    list_beside,
    read_label_list,
)
from lgda_core.dataset.labels.tags import read_list_literals
from lgda_core.dataset.splits import text_digest
from lgda_core.errors import InputError
from lgda_core.formats.limits import MAX_LABEL_CHARACTERS
from lgda_core.formats.rows import clean_text
from lgda_core.formats.values import as_text
from lgda_core.formats.writing import write_table
from lgda_core.labelling.pool import Row
from lgda_core.labels import canonical_label
from lgda_core.settings.schema import ReadSettings, Task


class Answer(NamedTuple):
    row: Row
    labels: tuple[str, ...]
    picked: str


class LabelFile:
    """`answers` and `labels` are replaced and never changed, so another thread may read them."""

    def __init__(self, path: Path, text_columns: tuple[str, ...], reading: ReadSettings) -> None:
        self.path, self._text_columns, self._asked_task = path, text_columns, reading.task
        self.task: Task = "multi" if reading.task == "multi" else "single"
        self.answers: dict[int, Answer] = {}  # By the text's digest, the oldest first.
        self._given_list = reading.label_list
        self._given = read_label_list(reading.label_list, reading.label_language)
        self.labels = dict(self._given)
        path.parent.mkdir(parents=True, exist_ok=True)
        # The lock is on this file, since the labelled one is replaced at each answer.
        self._skips = path.resolve().with_name(f".{path.resolve().name}.skipped").open("a+")
        try:
            fcntl.flock(self._skips, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another lgda label is writing {path}. Use its page.") from None
        self._skips.seek(0)
        self.skipped = {int(line) for line in self._skips if line.strip().isdecimal()}
        self._modified = 0
        if list_beside(path).exists():
            self.labels = extend_list_beside(path, self.labels)
        self.reload()

    def close(self) -> None:
        self._skips.close()

    def reload(self) -> None:
        """Read the file if it is new to us. A person may have edited it in a spreadsheet."""
        if not self.path.exists() or self.path.stat().st_mtime_ns == self._modified:
            return
        answers = {}
        for table, number, cells in Inputs(self.path, trained_on=self._text_columns).rows():
            if not {LABEL, PICKED} <= set(table.columns):
                raise InputError(f"lgda label did not write {self.path}. Give --out another name.")
            text = table.text_of(number, cells, choose_text(table, (), self._text_columns))
            if text_digest(text) in answers:
                raise InputError(f"{table.place(number)} repeats a text. Delete one of the two.")
            if label := as_text(cells.pop(LABEL, None)).strip():
                picked = clean_text(cells.pop(PICKED, None))
                answers[text_digest(text)] = Answer(Row(text, cells), self._parse(label), picked)
        self._add_labels({label: Entry() for each in answers.values() for label in each.labels})
        self.answers, self._modified = answers, self.path.stat().st_mtime_ns

    def save(self, key: int, answer: Answer | None) -> None:
        """Write an answer, or with None take it back."""
        given = answer.labels if answer else ()
        if unknown := [label for label in given if label not in self.labels]:
            raise InputError(f"There is no label {unknown[0]!r:.100}. Add it first.")
        if answer and self.task == "single" and len(answer.labels) != 1:
            raise InputError("A text takes exactly one label. For tags, give --task multi.")
        answers = {each: own for each, own in (self.answers | {key: answer}).items() if own}
        if rows := [self._as_cells(each) for each in answers.values()]:
            names = dict.fromkeys(
                name for row in rows for name in row if name not in (LABEL, PICKED)
            )
            columns = {name: _column(rows, name) for name in (*names, LABEL, PICKED)}
            write_table(self.path, pa.table(columns))
            self._modified = self.path.stat().st_mtime_ns
        else:
            self.path.unlink(missing_ok=True)
        self.answers = answers

    def skip(self, key: int) -> None:
        print(key, file=self._skips, flush=True)
        self.skipped.add(key)

    def add_label(self, label: str, description: str) -> None:
        if not 0 < len(label := clean_text(label)) <= MAX_LABEL_CHARACTERS:
            raise InputError(f"A label needs a name of 1 to {MAX_LABEL_CHARACTERS:,} characters.")
        if canonical_label(label) in map(canonical_label, self.labels):
            raise InputError(f"The label {label!r} already exists.")
        self._add_labels({label: Entry(clean_text(description))})

    def label_list(self) -> str:
        """Give the path of a list of all the labels. The user's own list is never changed."""
        return self._given_list if self.labels == self._given else str(list_beside(self.path))

    def _add_labels(self, added: dict[str, Entry]) -> None:
        if new := {label: entry for label, entry in added.items() if label not in self.labels}:
            self.labels = extend_list_beside(self.path, self.labels | new)

    def _parse(self, cell: str) -> tuple[str, ...]:
        tags = None if cell in self.labels else read_list_literals([cell]).get(cell)
        if tags is not None and self._asked_task == "single":
            raise InputError(f"{self.path} has lists of tags. Leave out --task single.")
        if tags is not None:
            self.task = "multi"
        return (cell,) if tags is None else tags

    def _as_cells(self, answer: Answer) -> dict[str, Any]:
        label = list(answer.labels) if self.task == "multi" else answer.labels[0]
        return answer.row.cells | {LABEL: label, PICKED: answer.picked}


def _column(rows: list[dict[str, Any]], name: str) -> pa.Array:
    """Cells that were read back from a CSV file are strings, and those from the data may not be."""
    cells = [row.get(name) for row in rows]
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if cell is None else as_text(cell) for cell in cells])
