"""The learning curve: accuracy on the randomly picked texts, against the number of answers.

Every point is measured on all those texts, so two points differ by learning and not by sampling.
The texts are dealt into folds, and each fold is answered by a model that trained without it.
"""

from collections.abc import Callable, Mapping
from typing import TypedDict

import numpy as np

from lgda_core.labelling.label_file import Answer
from lgda_core.metrics import wilson_interval

_FOLDS, _Z = 4, 1.96
_FIRST_SIZE, _GROWTH = 10, 1.5
_FEWEST_TO_SCORE, _FEWEST_TO_STOP = 5, 50  # Random texts.
_LEAST_GAIN = 0.02

Rows = tuple[tuple[int, tuple[str, ...]], ...]  # Texts' digests, with their labels.
Choose = Callable[[list[int]], list[list[str]]]  # From texts' digests to predicted labels.


class Point(TypedDict):
    answers: int
    rows: int
    accuracy: float
    low: float
    high: float


class Curve:
    def __init__(self, fit: Callable[[Rows], Choose]) -> None:
        self.points: list[Point] = []
        self._fit = fit
        self._models: dict[Rows, Choose] = {}

    def advance(self, answers: Mapping[int, Answer]) -> bool:
        """Fit at most one model, so that suggestions never wait long. Tell whether it is done."""
        rows = [(key, answer.labels) for key, answer in answers.items()]
        random = [key for key, answer in answers.items() if answer.picked == "random"]
        folds = [random[fold::_FOLDS] for fold in range(_FOLDS)]
        # Only one answer in four needs new models.
        last = len(rows) - len(rows) % 4 if len(random) >= _FEWEST_TO_SCORE else 0
        sizes = [round(_FIRST_SIZE * _GROWTH**step) for step in range(20)]
        sizes = [*(size for size in sizes if size < last), last] if last else []
        wanted = {
            size: [
                tuple(row for row in rows[:size] if row[0] not in own) for own in map(set, folds)
            ]
            for size in sizes
        }
        needed = [training for size in reversed(sizes) for training in wanted[size]]
        self._models = {each: self._models[each] for each in needed if each in self._models}
        if missing := [training for training in needed if training not in self._models]:
            self._models[missing[0]] = self._fit(missing[0])
        ready = [size for size in sizes if all(each in self._models for each in wanted[size])]
        if ready[-1:] == sizes[-1:]:
            self.points = [self._measure(size, wanted[size], folds, answers) for size in ready]
        return ready == sizes

    def _measure(
        self, size: int, training: list[Rows], folds: list[list[int]], answers: Mapping[int, Answer]
    ) -> Point:
        is_right = [
            set(chosen) == set(answers[key].labels)
            for rows, fold in zip(training, folds, strict=True)
            for key, chosen in zip(fold, self._models[rows](fold), strict=True)
        ]
        low, high = map(float, wilson_interval(np.sum(is_right), len(is_right), _Z))
        accuracy = float(np.mean(is_right))
        return Point(answers=size, rows=len(is_right), accuracy=accuracy, low=low, high=high)


def advise(points: list[Point], labels_without_rows: int) -> str:
    """Say whether more answers are likely to help."""
    if not points:
        return f"The score appears once you have labelled {_FEWEST_TO_SCORE} randomly picked texts."
    now = points[-1]
    before = min(points, key=lambda point: abs(point["answers"] - now["answers"] / 2))
    gain, since = now["accuracy"] - before["accuracy"], now["answers"] - before["answers"]
    if now["rows"] < _FEWEST_TO_STOP:
        return "Keep going: there are too few random texts to tell whether the score still rises."
    if gain >= _LEAST_GAIN:
        return f"Keep going: the last {since:,} answers gained {100 * gain:.0f} points."
    advice = f"You can stop here: the last {since:,} answers gained under 2 points."
    if labels_without_rows:
        advice += f" But first search for texts for the unused labels ({labels_without_rows:,})."
    return advice
