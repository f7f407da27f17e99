"""Each label's scores and description, grouped so that a person can find one among thousands."""

from collections import defaultdict
from dataclasses import dataclass

import pyarrow.parquet as pq

from lgda_core.artifacts import Evaluation
from lgda_core.dataset.redacting import PageRedactor
from lgda_core.descriptions.names import beyond_name
from lgda_core.evaluation.results import LabelScores
from lgda_core.label_scheme import LabelScheme, shorten
from lgda_core.labels import as_ratings, sort_labels
from lgda_core.prediction.classifier import Predictor

_MOST_LABELS, _LABELS_IN_GROUP, _MOST_BRANCHES = 5_000, 40, 50
_LONGEST_NAME = 40


class LabelRow(LabelScores):
    words: list[str]
    trained_on: int


@dataclass(frozen=True)
class Group:
    title: str
    rows: list[LabelRow]


def label_rows(evaluation: Evaluation, model: Predictor, redactor: PageRedactor) -> list[LabelRow]:
    """Ratings come in their own order, and other labels with the commonest first."""
    words, counts = redactor.safe_words(model.descriptions), model.card.label_counts
    rows: list[LabelRow] = pq.read_table(evaluation.label_scores).to_pylist()
    for row in rows:
        label = row["label"]
        row["words"] = beyond_name(words.get(label, []), model.card.scheme.name(label))
        row["trained_on"] = counts.get(label, 0)
    if as_ratings(model.labels) is None:
        rows.sort(key=lambda row: -row["trained_on"])
    return rows


def group_labels(rows: list[LabelRow], scheme: LabelScheme) -> list[Group]:
    """Group many labels by the top branches of their tree, or else by the alphabet."""
    if len(rows) <= _LABELS_IN_GROUP:
        return [Group("", rows)]
    rows = sorted(rows[:_MOST_LABELS], key=lambda row: scheme.name(row["label"]).casefold())
    branches = defaultdict(list)
    for row in rows:
        branches[scheme.lineage(row["label"])[0]].append(row)
    if 1 < len(branches) <= min(_MOST_BRANCHES, len(rows) / 2):
        return [Group(scheme.title(top), branches[top]) for top in sort_labels(branches)]
    groups = []
    for start in range(0, len(rows), _LABELS_IN_GROUP):
        own = rows[start : start + _LABELS_IN_GROUP]
        first, last = (shorten(scheme.name(own[at]["label"]), _LONGEST_NAME) for at in (0, -1))
        groups.append(Group(f"{first} – {last}", own))
    return groups
