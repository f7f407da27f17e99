"""Back off from a doubtful prediction to one of its ancestors in the tree of labels."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from lgda_core.label_scheme import LabelScheme
from lgda_core.prediction.answers import Answers

# The nodes from the top of the tree down to a prediction, each with the probability under it.
# A prediction that is a leaf is left out, as it has a threshold of its own.
Path = dict[str, float]


def paths_of(answers: Answers, labels: Sequence[str], scheme: LabelScheme) -> Iterator[Path]:
    lineage = cache(lambda number: scheme.lineage(labels[number]))
    inner = set(scheme.parents.values())
    for row, probabilities in enumerate(answers.probabilities):
        numbers = np.arange(len(labels)) if answers.columns is None else answers.columns[row]
        path = dict.fromkeys(lineage(int(numbers[answers.chosen[row].argmax()])), 0.0)
        for number, probability in zip(numbers.tolist(), probabilities.tolist(), strict=True):
            for node in lineage(number):
                if node not in path:
                    break
                path[node] += probability
        yield {node: probability for node, probability in path.items() if node in inner}


def deepest_ancestor(path: Path, least: float) -> str | None:
    return next((node for node in reversed(path) if path[node] >= least), None)
