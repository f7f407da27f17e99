"""How like the training texts a text is, so that a model can answer "none of these".

No one signal is enough. A model is often confident about an out-of-scope text, and a text with a
new intent can be as close to a training text as one with a known intent. So the signals are
standardised on held-out rows, and summed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lgda_core.prediction.decision import sigmoid

# A text below this familiarity is unfamiliar. Scores are scaled so that 5% of held-out rows are.
THRESHOLD, FLAGGED_SHARE = 0.5, 0.05
# A signal counts up to this many deviations above its mean, so that one cannot outvote the rest.
_HIGHEST_Z = 0.5
# The encoder's signal counts double, as one shared word can raise both others. "Answer the phone"
# is no request to a bank, though "phone" is in many. The keys are stored in model folders.
_WEIGHTS = {"sureness": 1, "words": 1, "meaning": 2}
_LEAST_SPREAD = 0.01
_CLIP = 1e-4  # Probabilities are clipped this far from 0 and 1, before their log-odds.

# By name, a value for each text that is higher for a familiar one.
Signals = Mapping[str, np.ndarray]


def word_closeness(
    texts: Sequence[Sequence[int] | np.ndarray],
    idf: np.ndarray,
    centroids: np.ndarray,
    unknown: int,
) -> np.ndarray:
    """Give the cosine of each text's word ids with the nearest label. Unknown words lower it."""
    closeness = np.zeros(len(texts))
    for row, text in enumerate(texts):
        ids = np.asarray(text, dtype=np.int64)
        is_known = (ids != unknown) & (ids < len(idf))
        known = np.unique(ids[is_known])
        squares = idf[known] @ idf[known] + (~is_known).sum() * idf[unknown] ** 2
        products = idf[known] @ centroids[known].astype(np.float32)
        closeness[row] = products.max() / max(np.sqrt(squares), 1)
    return closeness


def gather_signals(
    probabilities: np.ndarray, words: np.ndarray, meaning: np.ndarray | None
) -> Signals:
    """`words` and `meaning` are the closeness to the training texts, the latter by an encoder."""
    top = probabilities.max(axis=1).clip(_CLIP, 1 - _CLIP)
    signals = {"sureness": np.log(top / (1 - top)), "words": words}
    return signals if meaning is None else signals | {"meaning": meaning}


@dataclass(frozen=True)
class Familiarity:
    # Of each signal, on the held-out rows.
    means: dict[str, float]
    spreads: dict[str, float]
    cut: float  # The sum of the standardised signals at the threshold.

    @classmethod
    def fit(cls, held_out: Signals) -> Self:
        means = {name: float(values.mean()) for name, values in held_out.items()}
        spreads = {name: max(float(each.std()), _LEAST_SPREAD) for name, each in held_out.items()}
        sums = np.sort(cls(means, spreads, 0.0)._sum(held_out))
        # A little lower, so that rounding on another device moves no row across.
        return cls(means, spreads, float(sums[int(FLAGGED_SHARE * len(sums))]) - 1e-3)

    def score(self, signals: Signals) -> np.ndarray:
        """From 0 to 1. Without an encoder, a text with no known word has 0."""
        is_readable = "meaning" in signals or signals["words"] > 0
        return sigmoid(self._sum(signals) - self.cut) * is_readable

    def _sum(self, signals: Signals) -> np.ndarray:
        deviations = [(signals[name] - self.means[name]) / self.spreads[name] for name in signals]
        return [_WEIGHTS[name] for name in signals] @ np.minimum(deviations, _HIGHEST_Z)
