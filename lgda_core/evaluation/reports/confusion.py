"""The confusion matrix, with the texts behind each cell."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import polars as pl

from lgda_core.evaluation.reports.page import clip
from lgda_core.labels import Labelling, sort_labels

_MOST_LABELS = 100
_MOST_TEXTS, _MOST_TEXTS_IN_CELL = 2_500, 20
_MOST_LISTED = 6
_BYTES_FOR_TEXT = 600

# The true label and the predicted. None is for a missed or wrong tag that has no counterpart.
Place = tuple[str | None, str | None]


@dataclass(frozen=True)
class Cell:
    number: int
    place: Place
    count: int
    share_of_row: float
    texts: list[str]


@dataclass(frozen=True)
class Confusion:
    labels: list[str | None]
    labels_left_out: int
    cells: dict[Place, Cell]  # The largest first.

    @property
    def commonest(self) -> list[Cell]:
        mistaken = [cell for (true, given), cell in self.cells.items() if true != given]
        return mistaken[:_MOST_LISTED]


def build_confusion(texts: pl.Series, truth: Labelling, predicted: Labelling) -> Confusion:
    """Build the matrix. A cell shows its first texts, so pass the most confident first."""
    rows_at: dict[Place, list[int]] = defaultdict(list)
    for row, (true, given) in enumerate(zip(truth, predicted, strict=True)):
        for place in _places(set(true), set(given)):
            rows_at[place].append(row)
    support = Counter(label for labels in truth for label in labels)
    present = sort_labels({label for place in rows_at for label in place if label is not None})
    commonest = sorted(present, key=lambda label: -support[label])[:_MOST_LABELS]
    labels: list[str | None] = [*sort_labels(commonest)]
    if any(None in place for place in rows_at):
        labels.append(None)
    places = [place for place in product(labels, labels) if place in rows_at]

    # Every cell gets its first text before any gets a second, the largest cells first.
    places.sort(key=lambda place: -len(rows_at[place]))
    turns = product(range(_MOST_TEXTS_IN_CELL), places)
    claims = (place for turn, place in turns if turn < len(rows_at[place]))
    shown = Counter(islice(claims, _MOST_TEXTS))
    cells = {}
    for number, place in enumerate(places):
        rows, true_label = rows_at[place], place[0]
        share = len(rows) / (len(texts) if true_label is None else support[true_label])
        examples = [clip(texts[row], _BYTES_FOR_TEXT) for row in rows[: shown[place]]]
        cells[place] = Cell(number, place, len(rows), share, examples)
    return Confusion(labels, len(present) - len(commonest), cells)


def _places(true: set[str], given: set[str]) -> Iterator[Place]:
    """Yield a row's cells. Each missed tag is paired with each wrongly predicted one."""
    yield from ((label, label) for label in true & given)
    if true != given:
        no_partner: set[str | None] = {None}
        yield from product(true - given or no_partner, given - true or no_partner)
