"""The page about a model that had no labelled rows: what it makes of the unlabelled texts."""

import numpy as np

from lgda_core.artifacts import Dataset, TrainedModel
from lgda_core.descriptions.names import beyond_name
from lgda_core.descriptions.table import read_description_words
from lgda_core.evaluation.reports.about import RunFacts
from lgda_core.evaluation.reports.page import render
from lgda_core.label_matrix import probabilities_of
from lgda_core.parquet import read_column
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.folder import read_card

_MOST_LABELS, _EXAMPLES = 200, 3


def unmeasured_report(about: RunFacts, trained: TrainedModel, data: Dataset) -> str:
    answers, texts = Answers.load(trained.answers), read_column(data.unlabelled, "text").to_pylist()
    words, rows = read_description_words(trained.descriptions), []
    card = read_card(trained.model)
    labels = list(card.label_counts)
    chosen = answers.given(len(labels))
    for column in np.argsort(-chosen.label_sizes, kind="stable")[:_MOST_LABELS].tolist():
        label, given = labels[column], chosen.rows[chosen.columns == column]
        probabilities = probabilities_of(column, answers.probabilities, answers.columns)[given]
        # From the most confident to the least, as the former alone would look too good.
        in_order = given[np.argsort(-probabilities)]
        places = np.unique(np.linspace(0, len(given) - 1, min(_EXAMPLES, len(given))).astype(int))
        examples = [texts[row] for row in in_order[places]]
        share = len(given) / len(texts)
        typical = beyond_name(words.get(label, []), card.scheme.name(label))
        rows.append({"label": label, "share": share, "words": typical, "examples": examples})
    return render(
        "unmeasured.html",
        about=about,
        model_name=trained.model,
        texts=len(texts),
        labels=rows,
        unused_labels=int((chosen.label_sizes == 0).sum()),
        scheme=card.scheme,
    )
