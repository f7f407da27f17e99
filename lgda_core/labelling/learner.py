"""A thread that embeds the texts, refits after each answer, and picks what to label next."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from lgda_core.labelling.curve import Curve, Rows
from lgda_core.labelling.label_file import LabelFile
from lgda_core.labelling.pool import Pool, is_for_random_picks
from lgda_core.personal_data.redaction import KINDS, redact
from lgda_core.vectors.kept_states import MOST_BYTES_FOR_SCORING, keeping_states

_TEXTS_AT_ONCE, _CHARACTERS_READ = 32, 2_000
# The next text is a random one of this many picks. On validation rows that did better than the
# most uncertain one, which stays on the same confusion from answer to answer.
_PICKS = 40
_LIKELIEST, _TEXTS_FOR_PRIOR = 10, 2_000
_MOST_PROBABILITIES = 2_000_000  # Candidates times labels, in one round of picking.
# The data may have no text for a label. After this many tries it is no longer sought.
_TRIES_A_LABEL = 2
_SECONDS_IDLE = 0.05


@dataclass(frozen=True)
class _Fitted:
    labels: list[str]
    probabilities: Callable[[list[int]], np.ndarray]  # From texts' digests.
    has_tags: bool

    def choose(self, keys: list[int]) -> list[list[str]]:
        chances = self.probabilities(keys)
        is_chosen = chances.argmax(axis=1, keepdims=True) == np.arange(len(self.labels))
        is_chosen |= self.has_tags & (chances >= 0.5)
        return [list(compress(self.labels, row)) for row in is_chosen]


class Learner(threading.Thread):
    """Requests only read what it has finished, so none waits for it."""

    def __init__(self, pool: Pool, file: LabelFile, encoder: str, states: Path | None) -> None:
        """`states` is the folder in which training keeps the encoder's output."""
        super().__init__(daemon=True)
        self.status = "The model is loading."
        self.picks: list[int] = []
        self.tries: Counter[str] = Counter()  # How often a picked text had each label suggested.
        self.curve = Curve(lambda rows: self._fit(rows).choose)
        self.stopping = threading.Event()
        self._pool, self._file, self._encoder, self._states = pool, file, encoder, states
        self._features: dict[int, Any] = {}
        self._fitted: _Fitted | None = None
        # The file's answers and labels, as the suggestions and the curve last saw them.
        self._learnt: object = None
        self._scored: object = None

    def is_behind(self) -> dict[str, bool]:
        now = self._file.answers, self._file.labels
        return {"suggestions": self._learnt != now, "curve": self._scored != now}

    def guess(self, key: int) -> dict[str, list]:
        if not (fitted := self._fitted) or key not in self._features:
            return {"suggested": [], "likeliest": []}
        (chances,) = fitted.probabilities([key])
        order = np.argsort(-chances)[:_LIKELIEST]
        likeliest = [(fitted.labels[column], float(chances[column])) for column in order]
        return {"suggested": fitted.choose([key])[0][:_LIKELIEST], "likeliest": likeliest}

    def run(self) -> None:
        try:
            from lgda_core.labelling.models import open_model  # The page is up while torch loads.

            with keeping_states(self._states, MOST_BYTES_FOR_SCORING):
                sample = [row.text for row in self._pool.rows.values()]
                self._model = open_model(self._encoder, sample, self._file.task)
                self._work()
        except Exception:
            self.status = "The model failed, as the terminal explains. Answers are still saved."
            raise

    def _work(self) -> None:
        """Do one short step at a time, the most urgent first."""
        waiting, embedded_at_fit = iter(self._pool.rows), 0
        while not self.stopping.is_set():
            now = answers, labels = self._file.answers, self._file.labels
            self._embed({key: answer.row.text for key, answer in answers.items()})
            can_fit = len(labels) > 1 and bool(self._features)
            if can_fit and (self._learnt != now or len(self._features) > 2 * embedded_at_fit):
                self._fitted = self._fit(tuple((key, it.labels) for key, it in answers.items()))
                self.picks = self._pick(self._fitted)
                self._learnt, embedded_at_fit = now, len(self._features)
            is_measuring = bool(self._fitted) and self._scored != now
            if is_measuring and self.curve.advance(answers):
                self._scored = now
            if keys := list(islice(waiting, _TEXTS_AT_ONCE)):
                self._embed({key: self._pool.rows[key].text for key in keys})
                share = len(self._features) / len(self._pool.rows)
                self.status = f"{self._model.note} It has read {min(share, 1):.0%} of the texts."
            elif not is_measuring:
                self.status = self._model.note
                self.stopping.wait(_SECONDS_IDLE)

    def _embed(self, texts: dict[int, str]) -> None:
        if new := [key for key in texts if key not in self._features]:
            # As training redacts them, so that it finds them in the encoder's cache.
            read = [redact(texts[key][:_CHARACTERS_READ], KINDS) for key in new]
            self._features.update(zip(new, self._model.embed(read), strict=True))

    def _fit(self, rows: Rows) -> _Fitted:
        labels, labelling = self._file.labels, [own for _, own in rows]
        features = self._features_of(key for key, _ in rows)
        others = self._features_of(islice(self._features, _TEXTS_FOR_PRIOR))
        predict = self._model.fit(features, labelling, labels, others)
        has_tags = self._file.task == "multi"
        return _Fitted(list(labels), lambda keys: predict(self._features_of(keys)), has_tags)

    def _pick(self, fitted: _Fitted) -> list[int]:
        from lgda_core.monitoring.suggestions import pick_to_label  # scikit-learn is slow to load.

        answers, skipped = self._file.answers, self._file.skipped
        free = [key for key in self._features if key not in answers and key not in skipped]
        most = min(self._model.most_candidates, _MOST_PROBABILITIES // len(fitted.labels))
        free = [key for key in free if not is_for_random_picks(key)]
        generator = np.random.default_rng(len(answers))
        if not (keys := generator.permutation(free)[:most].tolist()):
            return []
        rows = Counter(label for answer in answers.values() for label in answer.labels)
        counts = [rows[label] + self.tries[label] // _TRIES_A_LABEL for label in fitted.labels]
        chances = fitted.probabilities(keys)
        vectors = self._model.vectors(self._features_of(keys), chances)
        picks = pick_to_label(chances, vectors, counts, self._file.task, _PICKS)
        return [keys[place] for place in generator.permutation(picks)]

    def _features_of(self, keys: Iterable[int]) -> list[Any]:
        return [self._features[key] for key in keys]
