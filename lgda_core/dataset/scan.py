"""Scans a source once, streaming its texts and keeping only a few numbers for each row."""

import hashlib
import re
from array import array
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from lgda_core.dataset.columns.choice import PICKED, TARGETED, Columns, choose_columns
from lgda_core.dataset.dates import Dates
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.labels.cells import (
    NOT_ANNOTATED,
    LabelCell,
    is_unanswered,
    label_cell,
    submitted_answers,
)
from lgda_core.dataset.labels.corrections import (
    Correction,
    RowKey,
    match_corrections,
    read_corrections,
    row_key,
)
from lgda_core.dataset.labels.label_list import read_label_list
from lgda_core.dataset.redacting import redacted_kinds
from lgda_core.dataset.source import SourceFile, ignored_names, list_source, printable, unchanged
from lgda_core.dataset.splits import NO_GROUP, text_digest
from lgda_core.dataset.tables import are_named_for_labels
from lgda_core.errors import InputError
from lgda_core.formats import limits
from lgda_core.formats.names import SPLIT_WORDS, normalize_name
from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Cells, Table, clean_text, first_warnings, is_blank, listing
from lgda_core.labels import canonical_label
from lgda_core.personal_data.redaction import redact
from lgda_core.settings.schema import ReadSettings
from lgda_core.stage_reports import Finding

SPLIT_NAMES = (None, "train", "validation", "test")
_PLACES_LISTED = 10
_TOTALS = ("Total", "TOTAL", "Total:", "Totals", "Grand Total", "Sum")
_REJECTIONS = ("reject", "ignore")
_PLAIN_TYPOGRAPHY = {"\xa0": " ", "‘": "'", "’": "'", "“": '"', "”": '"', "–": "-"}
_TYPOGRAPHY = re.compile("|".join(_PLAIN_TYPOGRAPHY))


class Scan:
    """Records the rows that have a text. Which are usable is known only after the last row."""

    def __init__(
        self,
        source: Path,
        settings: ReadSettings,
        keep_summary: Callable[[str], None] | None = None,
        trained_on: Sequence[str] = (),
    ) -> None:
        """`keep_summary` gets one summary for each text, which is empty if there is none."""
        self._keep_summary = keep_summary
        self.inputs = Inputs(source, settings, trained_on)  # Reads the same rows again.
        self.source = source
        self.settings = settings
        self.redacted_kinds = redacted_kinds(settings.redact)
        self.personal_data: Counter[str] = Counter()
        self.columns: Columns | None = None
        self.warnings: list[str] = []
        self.skipped: dict[str, Finding] = {}
        self.label_cells: dict[LabelCell, int] = {}  # The distinct cells, each with its index.
        # One entry for each row.
        self.numbers = array("I")
        self.positions = array("I")  # Among all the rows of all the files.
        self.lengths = array("I")
        self.cell_indexes = array("I")
        self.splits = array("B")  # Indexes into SPLIT_NAMES.
        self.digests = bytearray()  # Eight bytes each.
        # These two are filled only if the settings name their columns.
        self.dates = Dates(settings.date_order)
        self.groups = array("q")
        self.targeted = array("I")  # The rows that `lgda label` did not pick at random.
        self._keys: list[RowKey] = []  # Only with corrections.
        self.corrected: dict[int, Correction] = {}
        self._rows_passed = 0
        # One entry for each file.
        self._first_rows: list[int] = []
        self._files: list[tuple[SourceFile, str]] = []

    def read_texts(self) -> Iterator[str]:
        """Yield every text. The scan is complete once this is exhausted."""
        with unchanged(self.source):
            if ignored := ignored_names(self.source):
                self.warnings.append(f"These files or folders were not read: {listing(ignored)}.")
            if _names_give_labels(list_source(self.source), self.settings):
                self.inputs = replace(self.inputs, labelled=True)
                self.warnings.append(
                    "Each line was read as a text, with its file's name as the label."
                )
            for file, table in self.inputs.tables():
                if table.head:
                    yield from self._read_file(file, table)
        if self.columns:
            self.inputs = replace(self.inputs, trained_on=self.columns.text)
            if self.settings.corrections:
                self._correct(read_corrections(self.settings, self.columns))

    def complete(self) -> Self:
        deque(self.read_texts(), maxlen=0)
        return self

    def redact(self, text: str) -> str:
        """Count a text's personal data, and replace the kinds that the settings name."""
        return redact(text, self.redacted_kinds, self.personal_data)

    def place(self, row: int) -> str:
        """Say where a row is, as in "a.csv line 3", without the path of the source."""
        file, unit = self._files[bisect_right(self._first_rows, row) - 1]
        return _place(file, unit, self.numbers[row])

    def skip(self, reason: str, place: str) -> None:
        skipped = self.skipped.setdefault(reason, Finding(count=0, places=[]))
        skipped["count"] += 1
        if len(skipped["places"]) < _PLACES_LISTED:
            skipped["places"].append(place)

    def _correct(self, corrections: list[Correction]) -> None:
        distinct = list(self.label_cells)
        cells = [distinct[index] for index in self.cell_indexes]
        self.corrected, warnings = match_corrections(corrections, self._keys, cells)
        self.warnings += warnings if corrections else ["The corrections change no label."]
        for row, correction in self.corrected.items():
            cells[row] = correction.label
        self.label_cells = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
        self.cell_indexes = array("I", (self.label_cells[cell] for cell in cells))

    def _read_file(self, file: SourceFile, table: Table) -> Iterator[str]:
        if file.is_unlabelled:
            self.warnings.append(f"The texts in the folder {file.name!r} were read as unlabelled.")
        columns = choose_columns(table, self.settings, self.inputs.trained_on)
        self._compare_with_first(columns, table)
        self._first_rows.append(len(self.numbers))
        self._files.append((file, table.unit))
        for number, cells in table.rows:
            self._rows_passed += 1
            text = table.text_of(number, cells, columns.text)
            if not text and all(map(is_blank, cells.values())):
                continue
            if reason := _reason_to_skip(text, cells, columns):
                self.skip(reason, _place(file, table.unit, number))
                continue
            if self.settings.corrections:  # Their file has the text as it was typed.
                self._keys.append(row_key(cells, columns.id, text))
            text = self.redact(text)
            try:
                self._add(number, text, cells, columns, file)
            except InputError as error:
                raise InputError(f"{table.place(number)} {error}") from None
            summary = clean_text(field_of(cells, columns.summary)) if columns.summary else ""
            summary = summary and self.redact(summary)
            if self._keep_summary:
                self._keep_summary(summary[: limits.MAX_SUMMARY_CHARACTERS])
            yield text
        prefix = f"{file.name}: " if file.name else ""
        self.warnings.extend(prefix + warning for warning in first_warnings(table.warnings))

    def _add(
        self, number: int, text: str, cells: Cells, columns: Columns, file: SourceFile
    ) -> None:
        """Record a row. The caller adds the place to any InputError."""
        if with_status := [name for name in columns.label if f"{name}.status" in cells]:
            cells = cells | {name: submitted_answers(cells, name) for name in with_status}
        is_open = columns.label and all(is_unanswered(cells, name) for name in columns.label)
        cell = NOT_ANNOTATED if is_open else label_cell(cells, columns)
        index = self.label_cells.setdefault(cell, len(self.label_cells))
        if index >= limits.MAX_LABEL_CELLS:
            raise InputError(
                f"passes the limit of {limits.MAX_LABEL_CELLS:,} distinct label values. "
                f"If {listing(columns.label)} is not the label, choose it with --label."
            )
        if len(self.numbers) >= limits.MAX_ROWS:
            raise InputError(f"passes the limit of {limits.MAX_ROWS:,} rows. {limits.USE_A_PART}")
        split = _split_of(cells[columns.split]) if columns.split in cells else None
        if columns.from_page and cells.get(PICKED) in TARGETED:
            self.targeted.append(len(self.numbers))
        self.numbers.append(number)
        self.positions.append(self._rows_passed - 1)
        self.lengths.append(len(text))
        self.cell_indexes.append(index)
        self.splits.append(SPLIT_NAMES.index(split or file.split))
        self.digests += short_digest(text)
        if columns.date:
            self.dates.add(field_of(cells, columns.date))
        if columns.group:
            name = clean_text(field_of(cells, columns.group))
            self.groups.append(text_digest(name) if name else NO_GROUP)

    def _compare_with_first(self, columns: Columns, table: Table) -> None:
        first = self.columns = self.columns or columns
        used, used_first = columns.text + columns.label, first.text + first.label
        if set(map(normalize_name, used)) != set(map(normalize_name, used_first)):
            table.warnings.append(
                f"Columns {listing(used)} were read; the first file has {listing(used_first)}."
            )


def _names_give_labels(files: Sequence[SourceFile], settings: ReadSettings) -> bool:
    """A file's name is the label of its lines, unless the label list has none of the names."""
    if not are_named_for_labels(files, settings):
        return False
    entries = read_label_list(settings.label_list, settings.label_language)
    listed = set(map(canonical_label, entries))
    return not listed or any(canonical_label(file.stem) in listed for file in files)


def _place(file: SourceFile, unit: str, number: int) -> str:
    if file.documents:
        return f"{file.name}/{printable(file.documents[number - 1].name)}"
    return f"{file.name} {unit} {number}".lstrip()


def _reason_to_skip(text: str, cells: Cells, columns: Columns) -> str | None:
    if not text:
        return "no text"
    used = columns.text + columns.label
    if text.startswith(used[0]) and all(clean_text(cells.get(name)) == name for name in used):
        return "the header again"
    if columns.verdict and clean_text(cells.get(columns.verdict)) in _REJECTIONS:
        return "the answer reject or ignore"
    if text in _TOTALS and any(_is_sum(cells.get(name)) for name in columns.label[:1]):
        return "a total"
    return None


def _is_sum(cell: object) -> bool:
    """Tell whether a cell is a number too large for a rating."""
    return bool(re.fullmatch(r"(?!10\b)\d{2,}([.,]\d+)*", clean_text(cell)))


def _split_of(cell: object) -> str | None:
    name = clean_text(cell)
    if name and name.lower() not in SPLIT_WORDS:
        raise InputError(
            f"has the split {listing([name])}. Change it to train, validation or test, or leave "
            "it empty."
        )
    return SPLIT_WORDS.get(name.lower())


def short_digest(text: str) -> bytes:
    """Hash a text, ignoring what a word processor does to spaces, quotes and dashes."""
    if not text.isascii():
        text = _TYPOGRAPHY.sub(lambda mark: _PLAIN_TYPOGRAPHY[mark[0]], text)
    return hashlib.sha256(text.encode()).digest()[:8]
