"""`lgda evaluate`: a saved model on any labelled file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow.parquet as pq

from lgda_core.artifacts import Evaluation
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.dataset.splits import text_digest
from lgda_core.errors import InputError
from lgda_core.evaluation.labelled_file import LabelledFile
from lgda_core.evaluation.reports.page import render
from lgda_core.evaluation.reports.run_report import outcomes_in, read_answers, scored_page
from lgda_core.evaluation.results import ConfusedPair, EvaluateResult, Slice
from lgda_core.evaluation.rival import KINDS, TESTED_METRIC, Rival
from lgda_core.evaluation.scoring import answer_rows, score_answers
from lgda_core.formats.writing import write_table
from lgda_core.prediction.classifier import Predictor
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.objectives import RATING_METRICS

_MOST_SLICES, _DIFFERENCES_SHOWN, _EXAMPLES = 1_000, 100, 3


class NamedModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def classifier(self) -> Predictor: ...


def evaluate_saved_model(
    named: NamedModel,
    rows: LabelledFile,
    scratch: Path,
    differences_file: Path,
    *,
    against: NamedModel | str | None = None,
    by: str | None = None,
    redact: Sequence[str] = ("all",),
    progress: Progress = no_progress,
) -> tuple[EvaluateResult, str]:
    """Give what --json prints, and the page. `against` is another model, or a column's name."""
    model, out = named.classifier, Evaluation(scratch)
    metric, rival = TESTED_METRIC[model.task], None
    redactor = PageRedactor(model.card.redact, redact)
    slices = _rows_by_value(rows, by, redactor) if by else {}
    seen, warnings = _count_seen(model, rows, "The model")
    if isinstance(against, str):
        rival = Rival.of_column(against, rows, model, redactor)
    elif against:
        rival = Rival.of_model(against.name, against.classifier, rows, model)
        warnings += _count_seen(against.classifier, rows, "The other model")[1]

    report = score_answers(model, rows, answer_rows(model, rows, progress), metric, out)
    answers = read_answers(out.predictions, redactor)
    answers = answers.with_columns(row=rows.positions.astype(int) + 1)
    shared = scored_page(model, Evaluation(scratch, report=report), answers, redactor)
    metrics = dict(report["metrics"])
    ratings = {name: metrics.pop(name) for name in RATING_METRICS if name in metrics}
    facts: EvaluateResult = {
        "rows": len(rows.labels),
        "metrics": metrics,
        "intervals": report["intervals"],
        "guessing": report["guessing"],
        "calibration_error": report["calibration_error"],
        "acceptance": report["acceptance"],
        "seen_in_training": seen,
        "labels": pq.read_table(out.label_scores).to_pylist(),
        "confusions": [
            ConfusedPair(
                label=cell.place[0],
                prediction=cell.place[1],
                rows=cell.count,
                examples=cell.texts[:_EXAMPLES],
            )
            for cell in shared["confusion"].commonest
        ],
        "warnings": warnings + report["warnings"] + rows.warnings,
    }
    if ratings:
        facts["rating_metrics"] = ratings
    if "levels" in report:
        facts["levels"] = report["levels"]
    redactor.report(facts, rows.given_texts())
    shown = {}
    if rival:
        differences, ours = rival.differences(answers), outcomes_in(answers, model)
        kinds, table = differences["kind"].to_list(), differences.to_arrow()
        facts["against"] = rival.compare(ours, metric, kinds, differences_file)
        facts["warnings"] += rival.warnings
        write_table(differences_file, table)
        for kind in KINDS:
            shown[kind] = differences.filter(kind=kind)[:_DIFFERENCES_SHOWN].to_dicts()
    if by:
        scored = [
            Slice(value=value, rows=len(own), metrics=outcomes_in(answers[own], model).metrics())
            for value, own in slices.items()
        ]
        facts["slices"] = sorted(scored, key=lambda each: each["metrics"][metric])
    names = {"data_name": rows.source.name, "model_name": named.name, "objective": metric, "by": by}
    page = render("evaluation.html", **shared, **names, facts=facts, differences=shown)
    return facts, page


def _count_seen(model: Predictor, rows: LabelledFile, who: str) -> tuple[int | None, list[str]]:
    if model.seen_digests is None:
        return None, [
            f"{who} was made by an older lgda, which kept no record of its training rows. If any "
            "are in this file, they inflate its scores. Train it again to have that checked."
        ]
    digests = [text_digest(model.redact(text)) for text in rows.given_texts()]
    seen, total = int(np.isin(digests, model.seen_digests).sum()), len(digests)
    warning = (
        f"{who} was trained or validated on {seen:,} of these {total:,} rows, which inflates its "
        "scores. For a fair score, use rows that it has not seen."
    )
    return seen, [warning] if seen else []


def _rows_by_value(rows: LabelledFile, column: str, redactor: PageRedactor) -> dict[str, list[int]]:
    by_value = defaultdict(list)
    for row, value in enumerate(rows.values_in(column, "--by")):
        by_value[value].append(row)
    if len(by_value) > _MOST_SLICES:
        raise InputError(
            f"--by {column} has {len(by_value):,} values, and the limit is {_MOST_SLICES:,}. "
            "Choose a column with fewer distinct values."
        )
    named = {}
    for value, own in by_value.items():
        if (name := redactor(value)) != value:  # Values with one placeholder must stay apart.
            name += f", as in row {rows.positions[own[0]] + 1}"
        named[name] = own
    return named
