"""A text with its words shaded by their weights, for a page or a notebook."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import accumulate
from typing import Any, TypedDict

# Blue and orange, which the colour-blind can tell apart.
FOR, AGAINST = (33, 130, 230), (240, 125, 20)
_FAINTEST, _DARKEST = 0.08, 0.6
_PASSAGES, _WORDS_IN_PASSAGE = 5, 40
_LONGEST_SHOWN, _GAP = 3_000, " […] "


class Word(TypedDict):
    start: int
    end: int
    word: str
    weight: float


class Passage(TypedDict):
    start: int
    end: int
    weight: float


class Explanation(dict[str, Any]):
    """What `lgda explain --json` prints. A notebook shows it shaded."""

    def __init__(self, facts: Mapping[str, object], text: str) -> None:
        super().__init__(facts)
        self.text = text

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><b>{escape(each.get('name', each['label']))}</b> ({each['probability']:.0%}): "
            f"{as_html(*excerpt(self.text, each['words']))}</p>"
            for each in self["labels"]
        )


def strongest_passages(words: Sequence[Word]) -> list[Passage]:
    """Give the runs of words that speak most for the label, the strongest first and apart."""
    size, sums = min(_WORDS_IN_PASSAGE, len(words)), [0, *accumulate(it["weight"] for it in words)]
    weights = [last - first for first, last in zip(sums, sums[size:], strict=False)]
    firsts: list[int] = []
    for first in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        if len(firsts) == _PASSAGES or weights[first] <= 0:
            break
        if all(abs(first - other) >= size for other in firsts):
            firsts.append(first)
    return [
        Passage(start=words[it]["start"], end=words[it + size - 1]["end"], weight=weights[it])
        for it in firsts
    ]


def excerpt(text: str, words: Sequence[Word], most: int = _LONGEST_SHOWN) -> tuple[str, list[Word]]:
    """Shorten a long text to its strongest passages, and give their words with new offsets."""
    if len(text) <= most:
        return text, list(words)
    shown, kept = "", []
    for passage in strongest_passages(words) or [Passage(start=0, end=len(text), weight=0)]:
        shown += _GAP if shown or passage["start"] else ""
        start, end = passage["start"], min(passage["end"], passage["start"] + most // _PASSAGES)
        shift = len(shown) - start
        inside = (word for word in words if start <= word["start"] and word["end"] <= end)
        kept += [it | {"start": it["start"] + shift, "end": it["end"] + shift} for it in inside]
        shown += text[start:end]
    return shown + _GAP.rstrip(), kept


def segments(text: str, words: Sequence[Word]) -> Iterator[tuple[str, float]]:
    """Split the whole text into segments, each with a strength from -1 to 1. Faint ones get 0."""
    largest, done = max((abs(word["weight"]) for word in words), default=0), 0
    for word in words:
        if abs(word["weight"]) > _FAINTEST * largest and word["start"] >= done:
            yield text[done : word["start"]], 0.0
            yield word["word"], word["weight"] / largest
            done = word["end"]
    yield text[done:], 0.0


def as_html(text: str, words: Sequence[Word]) -> str:
    spans = []
    for segment, strength in segments(text, words):
        shown = escape(segment)
        if strength:
            colour = ",".join(map(str, FOR if strength > 0 else AGAINST))
            style = f"background:rgba({colour},{_DARKEST * abs(strength):.2f})"
            shown = f'<span style="{style}">{shown}</span>'
        spans.append(shown)
    # Without these classes, a dollar sign would start a formula in a notebook.
    return f'<bdi class="tex2jax_ignore mathjax_ignore">{"".join(spans)}</bdi>'


def strongest(words: Sequence[Word], sign: int, count: int = 5) -> list[Word]:
    """Return the top distinct words for the label (`sign` 1) or against it (`sign` -1)."""
    found: dict[str, Word] = {}
    for word in sorted(words, key=lambda word: -sign * word["weight"]):
        if sign * word["weight"] > 0:
            found.setdefault(word["word"].casefold(), word)
    return list(found.values())[:count]


def as_listed(word: Word) -> str:
    """Quote punctuation, which would otherwise look like the list's separators."""
    typed = word["word"]
    is_punctuation = all(unicodedata.category(each).startswith("P") for each in typed)
    return f"“{typed}”" if is_punctuation else typed
