"""The page about one run, for the person who owns the data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lgda_core.artifacts import Evaluation, TrainedModel
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.evaluation import plots
from lgda_core.evaluation.reports.about import RunFacts
from lgda_core.evaluation.reports.confusion import build_confusion
from lgda_core.evaluation.reports.label_table import group_labels, label_rows
from lgda_core.evaluation.reports.page import render, shade
from lgda_core.evaluation.reports.summary import Summary
from lgda_core.evaluation.scoring import answers_in, model_outcomes
from lgda_core.metrics import Outcomes
from lgda_core.prediction.classifier import Predictor
from lgda_core.training.members.table import MEMBER_BY_NAME

_MOST_MISTAKES, _LENGTH_GROUPS = 12, 5
# Mistakes shown for one pair of labels, so that the commonest confusion does not fill the list.
_MOST_OF_A_KIND = 4
_LONGEST_MISTAKE = 1_500


def run_report(about: RunFacts, trained: TrainedModel, evaluation: Evaluation, device: str) -> str:
    curves = {
        MEMBER_BY_NAME[name].title: plots.plot_losses(member["checks"], member["best"]["epoch"])
        for name, member in about.train["parts"].items()
        if member.get("checks")
    }
    # The run's own texts were redacted as they were read.
    redactor = PageRedactor((), "none")
    answers = read_answers(evaluation.predictions, redactor)
    shared = scored_page(Predictor(trained.model, device), evaluation, answers, redactor)
    shared |= {"objective": about.train["validation"]["metric"], "model_name": trained.model}
    return render("run.html", **shared, about=about, curves=curves)


def scored_page(
    model: Predictor, evaluation: Evaluation, answers: pl.DataFrame, redactor: PageRedactor
) -> dict[str, Any]:
    """Give what the template scored.html shows of any evaluation."""
    lengths, labels = list(_by_length(answers, model)), label_rows(evaluation, model, redactor)
    is_uncertain = bool(evaluation.report["caveat"])
    summary = Summary.of(labels, outcomes_in(answers, model), is_uncertain=is_uncertain)
    answers = answers.select("text", "truth", "prediction", "confidence", "is_right")
    answers = answers.sort("confidence", descending=True, maintain_order=True)
    confidence, is_right = answers["confidence"].to_numpy(), answers["is_right"].to_numpy()
    truth, predicted = answers["truth"].to_list(), answers["prediction"].to_list()
    return {
        "scores": evaluation.report,
        "by_folds": evaluation.report["measured_on"] == "cross-validation",
        "is_single": model.task == "single",
        "scheme": model.card.scheme,
        "summary": summary,
        "label_groups": group_labels(labels, model.card.scheme),
        "confusion": build_confusion(answers["text"], truth, predicted),
        "reliability": evaluation.reliability_picture.read_bytes(),
        "acceptance": plots.plot_acceptance(confidence, is_right),
        "mistakes": list(_mistakes(answers, model)),
        "lengths": lengths,
    }


def read_answers(predictions: Path, redactor: PageRedactor) -> pl.DataFrame:
    """The test rows, with `truth` and `prediction` as sorted lists whatever the task."""
    answers = pl.scan_parquet(predictions)
    answers = answers.with_columns(length=pl.col("tokens").str.count_matches(r"\S+")).drop("tokens")
    both = pl.col("truth", "prediction")
    if answers.collect_schema()["prediction"] == pl.String:
        answers = answers.with_columns(pl.concat_list(name) for name in ("truth", "prediction"))
    answers = answers.with_columns(both.cast(pl.List(pl.String)).list.sort())
    is_right = pl.col("truth") == pl.col("prediction")
    table = answers.with_columns(is_right=is_right).collect(engine="streaming")
    return table.with_columns(table["text"].map_elements(redactor, pl.String))


def outcomes_in(answers: pl.DataFrame, model: Predictor) -> Outcomes:
    return model_outcomes(model, answers["truth"].to_list(), answers_in(answers, model.labels))


def _mistakes(answers: pl.DataFrame, model: Predictor) -> Iterator[dict[str, object]]:
    """Yield the most confident mistakes, each shaded for a wrong label, or else a missed one."""
    wrong = answers.filter(~pl.col("is_right")).unique("text", keep="first", maintain_order=True)
    rank_in_kind = pl.int_range(pl.len()).over("truth", "prediction")
    wrong = wrong.filter(rank_in_kind < _MOST_OF_A_KIND)
    for row in wrong.head(_MOST_MISTAKES).iter_rows(named=True):
        given = [label for label in row["prediction"] if label not in row["truth"]]
        missed = [each for each in row["truth"] if each not in row["prediction"]]
        subject = next((label for label in given + missed if label in model.labels), None)
        (evidence, *_) = model.explain(row["text"], label=subject)["labels"]
        shaded = shade(row["text"], evidence["words"], _LONGEST_MISTAKE)
        yield row | {"subject": evidence["label"], "shaded": shaded}


def _by_length(answers: pl.DataFrame, model: Predictor) -> Iterator[dict[str, object]]:
    lengths = answers["length"].to_numpy()
    edges = np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS)
    groups = np.searchsorted(edges, lengths)
    for group in np.unique(groups):
        rows, own = answers.filter(groups == group), lengths[groups == group]
        yield {
            "span": (own.min(), own.max()),
            "rows": len(rows),
            "metrics": outcomes_in(rows, model).metrics(),
            "right": rows["is_right"].mean(),
        }
