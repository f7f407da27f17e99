"""Set a model's answers against another model's, or against a column of answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from lgda_core.dataset.redacting import PageRedactor
from lgda_core.errors import InputError
from lgda_core.evaluation.comparison.rows import paired_p
from lgda_core.evaluation.labelled_file import LabelledFile, respell
from lgda_core.evaluation.results import Comparison
from lgda_core.evaluation.scoring import model_outcomes, outcomes_of
from lgda_core.formats.rows import counted
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import Labelling, count_labels
from lgda_core.metrics import Outcomes
from lgda_core.prediction.classifier import Predictor
from lgda_core.settings.objectives import RANKING_METRICS, describe_score

_NO_LABEL = "\0"  # Answers that are not known labels are all scored as this one class.
SIGNIFICANCE = 0.05
# The metric that is tested. It needs no ranking, which a column of answers does not have.
TESTED_METRIC = {"single": "macro_f1", "multi": "micro_f1"}
KINDS = ("only_model_right", "only_other_right", "both_wrong")


@dataclass(frozen=True)
class Rival:
    name: str
    answers: Labelling
    outcomes: Outcomes
    can_rank: bool
    warnings: list[str]

    @classmethod
    def of_model(cls, name: str, other: Predictor, rows: LabelledFile, ours: Predictor) -> Self:
        if other.task != ours.task:
            raise InputError(
                "These models cannot be compared, because one gives each text a single label and "
                "the other gives it several tags. Choose another model for --against."
            )
        answers = other.answer_texts(rows.given_texts())
        outcomes = model_outcomes(other, respell(rows.labels, other.labels), answers)
        given = answers.given(len(other.labels)).labelling(other.labels)
        return cls(name, respell(given, _all_labels(rows, ours)), outcomes, True, [])

    @classmethod
    def of_column(
        cls, column: str, rows: LabelledFile, ours: Predictor, redactor: PageRedactor
    ) -> Self:
        labels = _all_labels(rows, ours)
        given = respell(rows.answers_in(column, "--against-column"), labels)
        known, is_single = set(labels), ours.task == "single"
        scored = [[label if label in known else _NO_LABEL for label in row] for row in given]
        if is_single:
            scored = [row if len(row) == 1 else [_NO_LABEL] for row in scored]
        warnings = []
        if stray := sum(_NO_LABEL in row for row in scored):
            labels = [*labels, _NO_LABEL]
            warnings = [
                f"The column {column!r} has no known label in {counted(stray, 'row')}. "
                "Those answers count as wrong."
            ]
        outcomes = outcomes_of(ours.task, labels, rows.labels, LabelMatrix.of(scored, labels))
        shown = [[each if each in known else redactor(each) for each in row] for row in given]
        return cls(f"the column {column}", shown, outcomes, False, warnings)

    def differences(self, ours: pl.DataFrame) -> pl.DataFrame:
        """List the rows on which the two answer differently. `ours` is from `read_answers`."""
        other = pl.Series(self.answers, dtype=pl.List(pl.String)).list.unique().list.sort()
        both = ours.select("row", "text", pl.col("truth").alias("label"), "prediction", other=other)
        both = both.with_columns(
            kind=pl.when(prediction=pl.col("label"))
            .then(pl.lit("only_model_right"))
            .when(other=pl.col("label"))
            .then(pl.lit("only_other_right"))
            .otherwise(pl.lit("both_wrong"))
        )
        both = both.filter(pl.col("prediction") != pl.col("other"))
        if self.outcomes.task == "single":
            return both.with_columns(pl.col("label", "prediction", "other").list.join(", "))
        return both

    def compare(self, ours: Outcomes, metric: str, kinds: list[str], table: Path) -> Comparison:
        """`kinds` is that column of the differences, and `table` is their file."""
        score, metrics = ours.metrics()[metric], self.outcomes.metrics()
        if not self.can_rank:
            metrics = {name: metrics[name] for name in metrics if name not in RANKING_METRICS}
        p_value = paired_test(ours, self.outcomes, metric, len(kinds))
        verdict = "Neither is clearly better"
        if p_value < SIGNIFICANCE:
            verdict = "The model is better" if score > metrics[metric] else "The other is better"
        figures = f"{describe_score(metric, score)} for the model"
        figures += f" and {metrics[metric]:.1%} for the other (p = {p_value:.3f})"
        return {
            "name": self.name,
            "metrics": metrics,
            "metric": metric,
            "p_value": p_value,
            "verdict": f"{verdict}: {figures}.",
            "differing": {kind: kinds.count(kind) for kind in KINDS},
            "differences": str(table),
        }


def paired_test(first: Outcomes, second: Outcomes, metric: str, differing_rows: int) -> float:
    p_value = paired_p(first.resampled[metric][None], second.resampled[metric][None])
    # A bootstrap is overconfident on few differing rows. A sign test gives the lower limit.
    return min(1.0, max(p_value, 2 * 0.5**differing_rows))


def _all_labels(rows: LabelledFile, model: Predictor) -> list[str]:
    return list(count_labels(rows.labels, model.labels))
