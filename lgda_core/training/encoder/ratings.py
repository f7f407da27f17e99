"""Words for ratings, whose bare numbers tell an encoder little."""

import numpy as np

from lgda_core.labels import as_ratings
from lgda_core.training.data import TrainingData
from lgda_core.training.encoder.opened import OpenedEncoder

_WORST_TO_BEST = (
    "terrible, the worst, I hate it",
    "bad, disappointing, not very good",
    "okay, average, nothing special",
    "good, I like it, with small flaws",
    "excellent, perfect, I love it",
)
_MOST_ROWS, _LEAST_CORRELATION = 100, 0.3


def describe_ratings(encoder: OpenedEncoder, data: TrainingData) -> list[str] | None:
    """Give a phrase for each rating, or None if the rows show them to be no measure of liking.

    The rows also tell which end is the better, as school grades may count down.
    """
    labels = list(data.label_counts)
    if data.task != "single" or (ratings := as_ratings(labels)) is None:
        return None
    places = (ratings - ratings.min()) / np.ptp(ratings)
    if (rows := data.train.sample(_MOST_ROWS)).labels:
        worst, *_, best = encoder.frozen_vectors(_WORST_TO_BEST)
        liking = encoder.frozen_vectors(rows.text_list()) @ (best - worst)
        given = [places[labels.index(label)] for (label,) in rows.labels]
        with np.errstate(all="ignore"):  # Rows of one rating give NaN, which fails the test below.
            correlation = np.corrcoef(liking.numpy(), given)[0, 1]
        if not abs(correlation) >= _LEAST_CORRELATION:
            return None
        places = places if correlation > 0 else 1 - places
    return [_phrase_at(place * (len(_WORST_TO_BEST) - 1)) for place in places]


def _phrase_at(position: float) -> str:
    """A rating between two phrases gets both."""
    neighbours = dict.fromkeys([int(np.floor(position + 0.25)), int(np.ceil(position - 0.25))])
    return ", ".join(_WORST_TO_BEST[index] for index in neighbours)
