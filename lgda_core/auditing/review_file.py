"""Write the file that an audit gives for review: the input's rows, likely wrong labels first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from lgda_core.auditing.results import Example, ReviewSummary
from lgda_core.dataset.columns import audit_columns
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.labels.cells import is_unanswered, label_cell
from lgda_core.dataset.labels.corrections import read_corrections
from lgda_core.dataset.labels.parsing import separator_of
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.dataset.report import select_usable_rows
from lgda_core.dataset.scan import SPLIT_NAMES, Scan
from lgda_core.dataset.source import unchanged
from lgda_core.dataset.splits import text_digest
from lgda_core.dataset.typed_work import has_other_labels, require_untouched
from lgda_core.errors import InputError
from lgda_core.formats.rows import Cells
from lgda_core.formats.values import as_text
from lgda_core.formats.workbooks.writing import DropDown
from lgda_core.formats.writing import write_table
from lgda_core.monitoring.suggestions import measure_uncertainty, pick_to_label
from lgda_core.monitoring.traffic import Sample
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.shading import strongest
from lgda_core.settings.schema import ReadSettings

# Only so many of the first rows get word evidence, which is slow to compute.
_ROWS_WITH_WORDS = 500
# The first unlabelled rows are picked for variety too, among the most uncertain.
_VARIED_ROWS, _CANDIDATES = 100, 1_000
# The whole input is sorted in memory.
_FEWEST_ROWS, _MOST_ROWS = 50, 2_000_000


def check_audit_size(rows: int) -> None:
    if not _FEWEST_ROWS <= rows <= _MOST_ROWS:
        raise InputError(
            f"An audit needs {_FEWEST_ROWS} to {_MOST_ROWS:,} labelled rows. The data has {rows:,}."
        )


def file_for_unlabelled(out: Path) -> Path:
    return out.with_name(f"to-label-{out.name}")


def protect_typed_work(source: Path, settings: ReadSettings, out: Path, pool: Path | None) -> None:
    """Refuse to replace files in which a person has typed what this audit would not carry over."""
    to_label = file_for_unlabelled(out)
    if not (out.exists() or (pool and to_label.exists())):
        return
    scan = Scan(source, settings).complete()
    if not (columns := scan.columns):
        return

    def loses_corrections(earlier: Inputs) -> bool:
        carried = {(each.key, each.label) for each in scan.corrected.values()}
        typed = read_corrections(replace(settings, corrections=str(earlier.source)), columns)
        return any((each.key, each.label) not in carried for each in typed)

    mark, added = audit_columns.ROW, audit_columns.AUDIT_COLUMNS
    require_untouched(out, scan.inputs, mark, [*added, *columns.label, "split"], loses_corrections)
    if pool:
        inputs = Inputs(pool, ReadSettings(encoding=settings.encoding), columns.text)
        require_untouched(to_label, inputs, mark, added, partial(has_other_labels, inputs=inputs))


@dataclass
class _Note:
    """What the file says about one row of the input."""

    position: int
    reason: str
    suggested: list[str] | None = None
    doubt: float | None = None


@dataclass(frozen=True)
class _Input:
    table: pa.Table
    texts: list[str]  # Redacted, since the summary quotes them. The table has them as given.

    @classmethod
    def read(cls, inputs: Inputs, redact: PageRedactor) -> "_Input":
        schema, count, _ = inputs.profile()
        own = pa.schema(each for each in schema if each.name not in audit_columns.AUDIT_COLUMNS)
        return cls(inputs.take(own, np.arange(count)), list(map(redact, inputs.texts())))


class ReviewFile:
    def __init__(self, source: Path, settings: ReadSettings, model: Predictor) -> None:
        self._model, self._settings = model, settings
        self._redact = PageRedactor(model.card.redact, settings.redact)
        with unchanged(source):
            self._scan = scan = Scan(source, settings).complete()
            self._input = _Input.read(scan.inputs, self._redact)
        assert scan.columns
        self._columns = scan.columns
        self._positions = np.asarray(scan.positions).astype(int)
        # The position of each usable row among all the rows of the input.
        self.usable = self._positions[select_usable_rows(scan).rows]
        self._as_cell = self._label_formatter()

    def write(self, out: Path, reviews: pl.DataFrame, copies: pl.DataFrame) -> ReviewSummary:
        """Write the labelled rows, then the unlabelled ones, and then those that were skipped.

        `reviews` has a LabelReview for each usable row, and `copies` has the near-duplicates.
        """
        texts, labelled = self._input.texts, []
        ranked = reviews.with_row_index("row").sort("doubt", descending=True, maintain_order=True)
        other_of = dict(copies.select("row", "other").iter_rows())
        for rank, review in enumerate(ranked.iter_rows(named=True)):
            position, reason = int(self.usable[review["row"]]), review["reason"]
            if rank < _ROWS_WITH_WORDS and review["disputed"]:
                reason += self._word_evidence(texts[position], review["disputed"])
            if review["row"] in other_of:
                other = self.usable[other_of[review["row"]]] + 1
                reason += f" Nearly the same as row {other}, which is in another split."
            labelled.append(_Note(position, reason, review["suggested"], review["doubt"]))
        unlabelled = self._rank_unlabelled(texts, np.setdiff1d(self._positions, self.usable))
        rest = np.setdiff1d(np.arange(len(texts)), self._positions).tolist()
        skipped = [
            _Note(position, "This row was skipped when the data was read.") for position in rest
        ]

        table = self._with_nested_labels(self._with_splits(self._input.table))
        labels = table.select(list(self._columns.label))
        was = [as_text(_plain(label_cell(cells, self._columns))) for cells in labels.to_pylist()]
        table = self._corrected(table).append_column(audit_columns.LABEL_WAS, [was])
        self._save(out, table, [*labelled, *unlabelled, *skipped])
        return {
            "rows": {"labelled": len(labelled), "unlabelled": len(unlabelled), "other": len(rest)},
            "disputed": sum(map(bool, reviews["disputed"])),
            "most_doubtful": _examples(labelled, texts),
            "label_next": _examples(unlabelled, texts),
        }

    def write_unlabelled(self, source: Path, out: Path) -> list[Example]:
        """Write another file's rows, those most worth labelling first, and give the first few."""
        reading = ReadSettings(encoding=self._settings.encoding)
        with unchanged(source):
            given = _Input.read(Inputs(source, reading, self._columns.text), self._redact)
        ranked = self._rank_unlabelled(given.texts, np.arange(len(given.texts)))
        self._save(out, given.table, ranked)
        return _examples(ranked, given.texts)

    def number_pairs(self, copies: pl.DataFrame) -> list[dict[str, float]]:
        """List the near-duplicates, with their rows numbered as in the written file."""
        numbers = {name: self.usable[copies[name]] + 1 for name in ("row", "other")}
        return copies.with_columns(**numbers).to_dicts()

    def _rank_unlabelled(self, texts: Sequence[str], positions: np.ndarray) -> list[_Note]:
        """Put the texts most worth labelling first, and blank or repeated ones last."""
        own, model = [texts[position] for position in positions], self._model
        answers = model.answer_texts(own)
        probabilities = answers.probabilities
        uncertainty = measure_uncertainty(probabilities, model.task)
        seen = {text_digest(self._input.texts[row]) for row in self.usable} if own else set()
        fresh: list[int] = []
        copies: list[int] = []
        for at in np.argsort(-uncertainty, kind="stable").tolist():
            (copies if text_digest(own[at]) in seen or not own[at] else fresh).append(at)
            seen.add(text_digest(own[at]))
        if first := fresh[:_CANDIDATES]:
            vectors = Sample.of(model, [own[at] for at in first]).vectors()
            picks = pick_to_label(probabilities[first], vectors, [], model.task, _VARIED_ROWS)
            fresh = list(dict.fromkeys([*(first[pick] for pick in picks), *fresh]))
        reasons = {
            at: f"It is number {number:,} to label next ({uncertainty[at]:.0%} uncertain)."
            for number, at in enumerate(fresh, start=1)
        } | dict.fromkeys(copies, "It is blank, or repeats another row.")
        suggested = answers.given(len(model.labels)).labelling(model.labels)
        return [
            _Note(int(positions[at]), f"No label. {reason}", suggested[at])
            for at, reason in reasons.items()
        ]

    def _word_evidence(self, text: str, disputed: str) -> str:
        if disputed not in self._model.labels:
            return ""
        tokens = self._model.explain(text, label=disputed)["words"]
        words = strongest([each for each in tokens if each["word"][:1].isalnum()], 1, count=4)
        listed = ", ".join(each["word"] for each in words)
        return f" Words that suggest {disputed}: {listed}." if words else ""

    def _label_formatter(self) -> Callable[[list[str]], str]:
        """Write labels as the data does, so that a suggestion can be pasted over a label."""
        if self._model.task == "single":
            return "".join
        separator = separator_of(self._scan.label_cells, self._columns, self._settings)
        return separator.join if separator else as_text

    def _with_splits(self, table: pa.Table) -> pa.Table:
        """Add a column for splits that a folder gave by its files' names."""
        if not any(self._scan.splits) or self._columns.split in table.column_names:
            return table
        splits = np.full(len(table), None)
        splits[self._positions] = [SPLIT_NAMES[split] for split in self._scan.splits]
        return table.append_column("split", pa.array(splits, pa.string()))

    def _with_nested_labels(self, table: pa.Table) -> pa.Table:
        """Give each label field a column under its dotted name, which a reader then prefers."""
        for name in self._columns.label:
            if name not in table.column_names:
                holders = [each for each in table.column_names if name.startswith(f"{each}.")]
                typed = [self._typed_label(row, name) for row in table.select(holders).to_pylist()]
                table = table.append_column(name, pa.array(typed, pa.string()))
        return table

    def _typed_label(self, cells: Cells, field: str) -> str:
        if is_unanswered(cells, field):
            return ""
        cell = label_cell(cells, replace(self._columns, label=(field,)))
        return cell if isinstance(cell, str) else self._as_cell(list(cell))

    def _corrected(self, table: pa.Table) -> pa.Table:
        """Fill in earlier corrections, so that this file can replace the one that held them."""
        if not self._scan.corrected:
            return table
        for number, name in enumerate(self._columns.label):
            cells = [as_text(cell) for cell in table[name].to_pylist()]
            for row, correction in self._scan.corrected.items():
                cells[self._positions[row]] = as_text(correction.cells[number])
            table = table.set_column(table.column_names.index(name), name, [cells])
        return table

    def _with_names(self, note: _Note) -> str:
        """The suggestion's column holds codes, so that they can be pasted over a label."""
        scheme = self._model.card.scheme
        if not (scheme.names and note.suggested):
            return note.reason
        return f"{note.reason} Suggested: {'; '.join(map(scheme.title, note.suggested))}."

    def _save(self, out: Path, table: pa.Table, notes: list[_Note]) -> None:
        positions = np.array([note.position for note in notes], dtype=int)
        doubts = [None if note.doubt is None else round(note.doubt, 4) for note in notes]
        suggested = ["" if it.suggested is None else self._as_cell(it.suggested) for it in notes]
        added = {
            audit_columns.SUGGESTION: pa.array(suggested, pa.string()),
            audit_columns.DOUBT: pa.array(doubts, pa.float64()),
            audit_columns.REASON: pa.array(map(self._with_names, notes), pa.string()),
            audit_columns.ROW: pa.array(positions + 1),
        }
        table = table.take(positions)
        for name, column in added.items():
            table = table.append_column(name, column)
        (column, *others), model = self._columns.label, self._model
        drop_down = DropDown(column, model.labels, warns=model.task == "single")
        write_table(out, table, None if others else drop_down)


def _plain(cell: str | tuple[str, ...]) -> str | list[str]:
    return cell if isinstance(cell, str) else list(cell)


def _examples(notes: Sequence[_Note], texts: Sequence[str]) -> list[Example]:
    return [
        Example(row=note.position + 1, text=texts[note.position][:200], reason=note.reason)
        for note in notes[:5]
    ]
