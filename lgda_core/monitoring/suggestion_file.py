"""`lgda suggest`: write the rows that are most worth labelling, ready to be filled in."""

import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from lgda_core.dataset.columns.choice import LABEL, SUGGESTION, TAG_SEPARATOR
from lgda_core.dataset.inputs import Inputs
from lgda_core.dataset.labels.label_list import Entry, extend_list_beside
from lgda_core.dataset.predictions import check_output
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.dataset.source import unchanged
from lgda_core.dataset.splits import text_digest
from lgda_core.dataset.typed_work import filled_columns, has_other_labels, require_untouched
from lgda_core.errors import InputError
from lgda_core.formats.names import NameMatch, label_match
from lgda_core.formats.rows import is_blank, new_names
from lgda_core.formats.workbooks.writing import DropDown
from lgda_core.formats.writing import write_table
from lgda_core.monitoring.results import SuggestResult
from lgda_core.monitoring.suggestions import pick_to_label
from lgda_core.monitoring.traffic import Sample
from lgda_core.prediction.classifier import Predictor
from lgda_core.settings.schema import ReadSettings

# A random sample of a larger file gives picks that are as good, and is much quicker to score.
_MOST_CANDIDATES = 20_000
_MOST_ROWS = 5_000
_NAME = f"{SUGGESTION}_name"


def check_request(source: Path, count: int, out: Path) -> None:
    if not 1 <= count <= _MOST_ROWS:
        raise InputError(f"--rows cannot be {count:,}. Give a number from 1 to {_MOST_ROWS:,}.")
    check_output(source, out)


def write_suggestions(
    model: Predictor,
    source: Path,
    reading: ReadSettings,
    count: int,
    out: Path,
    *,
    overwrite: bool = False,
) -> SuggestResult:
    inputs = Inputs(source, reading, model.card.text_columns)

    def has_labels(earlier: Inputs) -> bool:
        return LABEL in filled_columns(earlier) or has_other_labels(earlier, inputs)

    if not overwrite:
        require_untouched(out, inputs, SUGGESTION, [_NAME, SUGGESTION], has_labels)
    with unchanged(source):
        profile = inputs.profile()
        label_columns = [it for it in profile.schema if label_match(it.name) == NameMatch.USUAL]
        positions, texts = _candidates(model, inputs, pa.schema(label_columns))
        sample = Sample.of(model, texts)
        counts, answers = model.card.label_counts.values(), sample.answers
        picks = pick_to_label(
            answers.probabilities, sample.vectors(), counts, model.task, count, answers.columns
        )
        table = inputs.take(profile.schema, positions[picks])

    # The new `label` must be the only column that could be taken for the label.
    renamed = new_names(table.column_names, [_NAME, SUGGESTION, *(it.name for it in label_columns)])
    table = table.rename_columns(renamed)
    suggested = answers.take(np.array(picks)).given(len(model.labels)).labelling(model.labels)
    if model.card.scheme.names:
        names = [TAG_SEPARATOR.join(map(model.card.scheme.name, row)) for row in suggested]
        table = table.append_column(_NAME, pa.array(names, pa.string()))
    table = table.append_column(
        SUGGESTION, pa.array(map(TAG_SEPARATOR.join, suggested), pa.string())
    )
    table = table.append_column(LABEL, pa.nulls(len(table), pa.string()))
    write_table(out, table, DropDown(LABEL, model.labels, warns=model.task == "single"))

    scheme = model.card.scheme
    fields = scheme.descriptions, scheme.names, scheme.parents
    listed = {label: Entry(*(each.get(label, "") for each in fields)) for label in model.labels}
    extend_list_beside(out, listed)
    warnings = list(profile.warnings)
    if len(picks) < count:
        warnings.append(f"Only {len(picks):,} texts are new, distinct and unlabelled.")
    if model.seen_digests is None:
        warnings.append(
            "This model was made by an older lgda, which kept no record of its training rows, so "
            "some of them may be suggested. Train it again to leave them out."
        )
    facts = SuggestResult(out=str(out), rows=len(picks), candidates=len(texts), warnings=warnings)
    PageRedactor(model.card.redact, "none").report(facts, inputs.texts())
    return facts


def _candidates(
    model: Predictor, inputs: Inputs, label_columns: pa.Schema
) -> tuple[np.ndarray, list[str]]:
    """Give the positions and texts of the distinct rows that the model has not learnt from.

    If only some rows have a label, those are left out too.
    """
    seen = set([] if model.seen_digests is None else model.seen_digests.tolist())

    def fresh(*, without_label: bool) -> Iterator[tuple[int, int, str]]:
        position, met = 0, set(seen)
        for batch in inputs.batches(label_columns):
            cells = [column.to_pylist() for column in batch.columns]
            for row, text in enumerate(batch.texts):
                is_open = not without_label or all(is_blank(own[row]) for own in cells)
                if text and is_open and (digest := text_digest(model.redact(text))) not in met:
                    met.add(digest)
                    yield digest, position + row, text
            position += len(batch.texts)

    for without_label in (True, False):
        if kept := heapq.nsmallest(_MOST_CANDIDATES, fresh(without_label=without_label)):
            return np.array([position for _, position, _ in kept]), [text for _, _, text in kept]
    raise InputError(
        f"The model has already learnt from every text in {inputs.source}. Give it new texts."
    )
