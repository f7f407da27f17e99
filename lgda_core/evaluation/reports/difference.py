"""The page about what differs between two runs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from lgda_core.artifacts import Descriptions, Evaluation
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.descriptions.table import read_description_words
from lgda_core.evaluation.reports.page import render
from lgda_core.evaluation.reports.run_report import read_answers
from lgda_core.evaluation.rival import SIGNIFICANCE, TESTED_METRIC, paired_test
from lgda_core.evaluation.scoring import outcomes_of
from lgda_core.label_matrix import LabelMatrix
from lgda_core.label_scheme import LabelScheme
from lgda_core.labels import sort_labels
from lgda_core.settings.objectives import METRIC_NAMES, describe_score

# The files logged with a run that this page reads.
DATA, LABEL_SCORES = "data.json", "label_scores.json"
FILES = (DATA, LABEL_SCORES, Descriptions.table.name, Evaluation.predictions.name)
_MOST_LABELS, _MOST_TEXTS = 200, 200
_REDACTOR = PageRedactor(())  # Either run may have kept its personal data.


@dataclass(frozen=True)
class LoggedRun:
    id: str
    name: str
    parameters: Mapping[str, str]
    metrics: Mapping[str, float]
    folder: Path

    def load(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())


def difference_report(first: LoggedRun, second: LoggedRun) -> tuple[str, dict[str, object]]:
    """Give the page, and the verdict on which run is better."""
    runs = (first, second)
    settings = _differing(*(run.parameters for run in runs))
    shared = _shared_rows(first, second)
    changed = shared.filter(pl.col("prediction") != pl.col("prediction_after"))
    changed = changed.sort("confidence_after", descending=True, maintain_order=True)
    was_right, is_right = pl.col("is_right"), pl.col("is_right_after")
    kinds = {
        "Now right": changed.filter(is_right),
        "Now wrong": changed.filter(was_right),
        "Wrong in another way": changed.filter(~was_right & ~is_right),
    }
    verdict = _verdict(first, second, shared, len(changed))
    page = render(
        "difference.html",
        verdict=verdict["verdict"],
        tested=TESTED_METRIC[second.load(DATA)["task"]],
        runs=runs,
        scheme=LabelScheme.of(second.load(DATA)),
        metrics=[name for name in first.metrics if name in METRIC_NAMES and name in second.metrics],
        data=_differing(*map(_data_facts, runs)),
        same_data=settings.pop("data.digest", None) is None,
        settings={name: pair for name, pair in settings.items() if not name.startswith("data.")},
        labels=list(_labels(first, second))[:_MOST_LABELS],
        shared=len(shared),
        changes={name: (len(rows), rows[:_MOST_TEXTS].to_dicts()) for name, rows in kinds.items()},
    )
    return page, verdict


def _verdict(
    first: LoggedRun, second: LoggedRun, shared: pl.DataFrame, differing: int
) -> dict[str, object]:
    """Apply the test of `evaluate --against` to the texts that both runs held out."""
    data = [run.load(DATA) for run in (first, second)]
    known = data[0]["labels"].keys() & data[1]["labels"].keys()
    if shared.is_empty() or data[0]["task"] != data[1]["task"] or not known:
        cause = "share no test text" if shared.is_empty() else "have different tasks or labels"
        return {"verdict": f"The runs {cause}, so neither can be called better.", "better": None}
    task, truth = data[1]["task"], shared["truth_after"].to_list()
    answers = [shared[column].to_list() for column in ("prediction", "prediction_after")]
    labels = sort_labels({label for rows in (truth, *answers) for row in rows for label in row})
    chosen = [LabelMatrix.of(each, labels) for each in answers]
    outcomes = [outcomes_of(task, labels, truth, each) for each in chosen]
    metric = TESTED_METRIC[task]
    before, after = (each.metrics()[metric] for each in outcomes)
    p_value = paired_test(outcomes[0], outcomes[1], metric, differing)
    verdict, better = "Neither run is clearly better", None
    if p_value < SIGNIFICANCE:
        place, better = ("first", first.id) if before > after else ("second", second.id)
        verdict = f"The {place} run is better"
    figures = f"{describe_score(metric, before)} for the first and {after:.1%} for the second"
    verdict += f": {figures}, on the {len(shared):,} test texts that both have (p = {p_value:.3f})."
    return {"verdict": verdict, "better": better, "p_value": p_value}


def _differing(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    pairs = {name: (first.get(name, ""), second.get(name, "")) for name in {**first, **second}}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _data_facts(run: LoggedRun) -> dict[str, str]:
    data = run.load(DATA)
    counts = {
        "Usable rows": data["rows"]["usable"],
        "Skipped rows": data["rows"]["skipped"],
        "Labels": len(data["labels"]),
        "Median length, in characters": data["characters"]["median"],
    }
    for name, value in sorted(run.metrics.items()):
        if name.startswith("rows/"):
            counts[f"Rows: {name.removeprefix('rows/').replace('_', ' ')}"] = value
    return {name: f"{count:,.0f}" for name, count in counts.items()}


def _labels(*runs: LoggedRun) -> Iterator[dict[str, object]]:
    counts = [run.load(DATA)["labels"] for run in runs]
    tables = (Descriptions(run.folder).table for run in runs)
    described = [_REDACTOR.safe_words(read_description_words(table)) for table in tables]
    scores = []
    for table in (run.load(LABEL_SCORES) for run in runs):
        rows = (dict(zip(table["columns"], row, strict=True)) for row in table["data"])
        scores.append({row["label"]: row["f1"] for row in rows if row["rows"]})
    for label in sort_labels({*counts[0], *counts[1]}):
        before, after = (words.get(label, []) for words in described)
        yield {
            "label": label,
            "rows": [each.get(label, 0) for each in counts],
            "f1": [each.get(label) for each in scores],
            "gained": [word for word in after if word not in before],
            "lost": [word for word in before if word not in after],
        }


def _shared_rows(first: LoggedRun, second: LoggedRun) -> pl.DataFrame:
    """Both runs' answers are judged by the second's labels, which may have been corrected."""
    before, after = (
        read_answers(Evaluation(run.folder).predictions, _REDACTOR)
        .select("text", "truth", "prediction", "confidence", "is_right")
        .unique("text", keep="first", maintain_order=True)
        for run in (first, second)
    )
    shared = before.join(after, on="text", suffix="_after", maintain_order="right")
    return shared.with_columns(is_right=pl.col("prediction") == pl.col("truth_after"))
