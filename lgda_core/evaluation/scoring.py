"""Score a model's answers against the rows' labels: the part that every evaluation shares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lgda_core.artifacts import Evaluation
from lgda_core.evaluation.intervals import caveat, intervals
from lgda_core.evaluation.label_metrics import further_metrics, scores_by_level
from lgda_core.evaluation.pictures import draw_confusion
from lgda_core.evaluation.plots import plot_reliability
from lgda_core.evaluation.reliability import calibration_error, check_acceptance, reliability
from lgda_core.formats.rows import listing
from lgda_core.label_matrix import Columns, LabelMatrix
from lgda_core.labels import Labelling, as_ratings, count_labels
from lgda_core.metrics import Outcomes
from lgda_core.parquet import ReproducibleWriter
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.routing import TOP_OF_SHORTLIST, Routing
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import Task
from lgda_core.stage_reports import EvaluateReport

# Most tags have a probability near 0, and would swamp the calibration error of the rest.
_LEAST_TAG_PROBABILITY = 0.05


class LabelledRows(Protocol):
    """Texts and tokens are streamed, in batches that need not be alike."""

    @property
    def labels(self) -> Labelling: ...

    def texts(self) -> Iterator[pa.Array]: ...

    def tokens(self) -> Iterator[pa.Array]: ...


def answer_rows(model: Predictor, rows: LabelledRows, progress: Progress = no_progress) -> Answers:
    batches, done = [], 0
    for texts, tokens in _texts_with_tokens(rows):
        batches.append(model.answer(texts, tokens.to_pylist()))
        done += len(texts)
        progress(done, len(rows.labels), "")
    return Answers.join(batches)


def outcomes_of(
    task: Task,
    labels: Sequence[str],
    truth: Labelling,
    chosen: LabelMatrix,
    scores: np.ndarray | None = None,
    columns: Columns = None,
    groups: np.ndarray | None = None,
) -> Outcomes:
    """The answers are among `labels`. Any other true label gets a column, and can only miss."""
    every = [*labels, *_lacking_labels(labels, truth)]
    true = LabelMatrix.of(truth, every)
    scores = np.zeros((len(truth), 1)) if scores is None else scores
    widened = replace(chosen, shape=true.shape)
    return Outcomes(task, true, widened, scores, as_ratings(every), groups, columns)


def model_outcomes(
    model: Predictor, truth: Labelling, answers: Answers, groups: np.ndarray | None = None
) -> Outcomes:
    given = (answers.given(len(model.labels)), answers.probabilities, answers.columns)
    outcomes = outcomes_of(model.task, model.labels, truth, *given, groups)
    return _with_further_metrics(outcomes, model, truth)


def answers_in(table: pl.DataFrame, labels: Sequence[str]) -> Answers:
    """Read back the table of predictions that `score_answers` wrote."""
    given = [[row] if isinstance(row, str) else row for row in table["prediction"].to_list()]
    chosen, confidence = LabelMatrix.of(given, labels), table["confidence"].to_numpy()
    if "top" not in table.columns:
        every = np.stack([table.get_column(f"p_{label}").to_numpy() for label in labels], axis=1)
        return Answers(every, chosen.dense(), confidence)
    number_of = {label: number for number, label in enumerate(labels)}
    columns = np.array([[number_of[label] for label in row] for row in table["top"].to_list()])
    probabilities = np.array(table["top_probabilities"].to_list())
    return Answers(probabilities, chosen.dense(columns), confidence, columns=columns)


def _with_further_metrics(outcomes: Outcomes, model: Predictor, truth: Labelling) -> Outcomes:
    labels = model.labels + _lacking_labels(model.labels, truth)
    outcomes.further_metrics = further_metrics(model.card, labels, outcomes)
    return outcomes


def _lacking_labels(labels: Sequence[str], truth: Labelling) -> list[str]:
    known = set(labels)
    return [label for label in count_labels(truth) if label not in known]


def score_answers(
    model: Predictor,
    rows: LabelledRows,
    answers: Answers,
    objective: str,
    out: Evaluation,
    folds: int = 0,
    groups: np.ndarray | None = None,
) -> EvaluateReport:
    """Write the evaluation's files. `folds` is their number, if the answers are out-of-fold.

    Rows with equal `groups` count as one piece of evidence in the intervals.
    """
    counts = np.array(list(model.card.label_counts.values()))
    _write_predictions(model, rows, answers, out)
    outcomes = model_outcomes(model, rows.labels, answers, groups)
    guessing = _with_further_metrics(outcomes.of_guessing(counts), model, rows.labels).metrics()
    lacking = _lacking_labels(model.labels, rows.labels)
    labels, per_label = model.labels + lacking, outcomes.per_label()
    scheme = model.card.scheme
    names = {"name": list(map(scheme.name, labels))} if scheme.names else {}
    pq.write_table(pa.table({"label": labels, **names, **per_label}), out.label_scores)
    pq.write_table(pa.table(outcomes.resampled), out.resampled)
    if model.task == "single":
        draw_confusion(outcomes.truth, outcomes.chosen, labels, scheme, out.confusion_picture)

    is_right = outcomes.chosen.equal_rows(outcomes.truth)
    curves = {"confidence": reliability(answers.confidence, is_right)}
    considered = answers.probabilities >= _LEAST_TAG_PROBABILITY
    if model.task == "multi" and considered.any():
        known = outcomes.truth.dense(answers.columns)[:, : considered.shape[1]]
        curves["tags"] = reliability(answers.probabilities[considered], known[considered])
    out.reliability_picture.write_bytes(plot_reliability(curves))

    ranges, acceptance = intervals(outcomes, folds), model.card.acceptance
    doubt = caveat(outcomes, objective, ranges[objective])
    report: EvaluateReport = {
        "metrics": outcomes.metrics(),
        "intervals": ranges,
        "measured_on": "cross-validation" if folds else "test rows",
        "caveat": doubt,
        "guessing": guessing,
        "commonest_label": labels[counts.argmax()],
        "warnings": ([_lacking_warning(lacking)] if lacking else []) + ([doubt] if doubt else []),
        "calibration_error": {name: calibration_error(bins) for name, bins in curves.items()},
        "acceptance": check_acceptance(acceptance, answers, is_right) if acceptance else [],
    }
    if scheme.parents:
        report["levels"] = scores_by_level(scheme, labels, outcomes)
    return report


def _texts_with_tokens(rows: LabelledRows) -> Iterator[tuple[list[str], pa.Array]]:
    texts = (text for batch in rows.texts() for text in batch.to_pylist())
    for tokens in rows.tokens():
        yield list(islice(texts, len(tokens))), tokens


def _write_predictions(
    model: Predictor, rows: LabelledRows, answers: Answers, out: Evaluation
) -> None:
    top = None
    if answers.columns is not None:  # Deep enough to hold every chosen label.
        least = np.where(answers.chosen, answers.probabilities, 1).min(axis=1, keepdims=True)
        top = max(TOP_OF_SHORTLIST, int((answers.probabilities >= least).sum(axis=1).max()))
    table = Routing(top=top).tabulate(model.card, answers, texts=())
    truth = [row[0] for row in rows.labels] if model.task == "single" else rows.labels
    table = table.add_column(0, "truth", pa.array(truth, table["prediction"].type))
    schema = pa.schema([("text", pa.string()), ("tokens", pa.string()), *table.schema])
    with ReproducibleWriter(out.predictions, schema) as writer:
        for texts, tokens in _texts_with_tokens(rows):
            own, table = table[: len(texts)], table[len(texts) :]
            writer.write(pa.table([texts, pc.binary_join(tokens, " "), *own.columns], schema.names))


def _lacking_warning(labels: list[str]) -> str:
    return f"No training row has these labels, so their rows count as missed: {listing(labels)}."
