"""A user's labelled file, read to be answered by a saved model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from lgda_core.dataset.columns.choice import Columns, choose_named
from lgda_core.dataset.labels.cells import label_cell
from lgda_core.dataset.labels.parsing import read_labels
from lgda_core.dataset.read import TEXT, write_column
from lgda_core.dataset.report import select_usable_rows, skip_warning
from lgda_core.dataset.scan import Scan
from lgda_core.errors import InputError
from lgda_core.formats.nested import field_of
from lgda_core.formats.rows import Cells, clean_text, listing
from lgda_core.labels import Labelling, canonical_label, count_labels, require_label_limit
from lgda_core.parquet import selected_batches
from lgda_core.prediction.classifier import Predictor
from lgda_core.settings.schema import ReadSettings
from lgda_core.text.tokenize import tokenize_column


class LabelledFile:
    """The file's usable rows, whatever their split. Their texts are stored in `scratch`."""

    def __init__(
        self, source: Path, reading: ReadSettings, model: Predictor, scratch: Path
    ) -> None:
        self._reading = replace(reading, task=model.task, redact=())
        self.source, self._model, self._texts = source, model, scratch / "texts.parquet"
        scan = Scan(source, self._reading, trained_on=model.card.text_columns)
        write_column(self._texts, TEXT, scan.read_texts())
        usable = select_usable_rows(scan)
        assert scan.columns
        if not usable.label_counts():
            raise InputError(
                f"No text of {source} has a label in {listing(scan.columns.label)}. "
                "Choose the label column with --label."
            )
        require_label_limit(usable.label_counts())
        self._inputs, self._columns, self._rows = scan.inputs, scan.columns, usable.rows
        # The place of each usable row among all the rows of the file, from 0.
        self.positions = np.asarray(scan.positions)[usable.rows]
        label_sets = respell(usable.label_sets, model.labels)
        self.labels: Labelling = [label_sets[index] for index in usable.set_indexes.tolist()]
        self.warnings = scan.warnings + [skip_warning(*each) for each in scan.skipped.items()]
        if not (found := count_labels(self.labels)).keys() & set(model.labels):
            raise InputError(
                f"The model has none of the labels in {source}: it has {listing(model.labels)}, "
                f"and the data {listing(found)}. Choose the column with --label, or rename its "
                "labels with --label-map."
            )

    def given_texts(self) -> Iterator[str]:
        """Yield the texts before redaction, since another model may replace other kinds."""
        for batch in selected_batches(self._texts, "text", self._rows):
            yield from batch.to_pylist()

    def texts(self) -> Iterator[pa.Array]:
        """Yield the texts as the model reads them."""
        for batch in selected_batches(self._texts, "text", self._rows):
            yield pa.array(map(self._model.redact, batch.to_pylist()), pa.string())

    def tokens(self) -> Iterator[pa.Array]:
        for batch in self.texts():
            tokens = tokenize_column(batch, self._model.tokenizer)
            self._model.warn_of_cut(max(tokens.value_lengths().to_pylist(), default=0))
            yield tokens

    def values_in(self, column: str, flag: str) -> list[str]:
        return [clean_text(field_of(cells, name)) for name, cells in self._cells(column, flag)]

    def answers_in(self, column: str, flag: str) -> Labelling:
        """Read another column as the label column is read."""
        cells, columns = [], self._columns
        for name, row in self._cells(column, flag):
            if name in self._columns.label:
                raise InputError(
                    f"{flag} names the label column. Use --label for the column of true labels, "
                    f"and {flag} for the column of answers."
                )
            columns = Columns(self._columns.text, (name,))
            cells.append(label_cell(row, columns))
        parsed = read_labels(Counter(cells), columns, self._reading, warnings=[]).labels
        return [parsed[cell] for cell in cells]

    def _cells(self, column: str, flag: str) -> Iterator[tuple[str, Cells]]:
        """Yield each usable row, with the column's name in its file."""
        wanted = set(self.positions.tolist())
        name_in = lru_cache(1)(partial(choose_named, asked=column, flag=flag))
        for position, (table, _, cells) in enumerate(self._inputs.rows()):
            if position in wanted and (name := name_in(table)):
                yield name, cells


def respell(labelling: Labelling, labels: Sequence[str]) -> list[list[str]]:
    """Write Spam as spam, or 5.0 as 5, where `labels` has that spelling."""
    spelling = {canonical_label(label): label for label in labels}
    names = {name: spelling.get(canonical_label(name), name) for name in count_labels(labelling)}
    names |= {label: label for label in labels}
    return [sorted({names[name] for name in row}) for row in labelling]
