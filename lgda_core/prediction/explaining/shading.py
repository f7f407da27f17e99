"""A text with its words shaded by their weights, for a page or a notebook."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, TypedDict

# Blue and orange, which the colour-blind can tell apart.
FOR, AGAINST = (33, 130, 230), (240, 125, 20)
_FAINTEST, _DARKEST = 0.08, 0.6


class Word(TypedDict):
    start: int
    end: int
    word: str
    weight: float


class Explanation(dict[str, Any]):
    """What `lgda explain --json` prints. A notebook shows it shaded."""

    def __init__(self, facts: Mapping[str, object], text: str) -> None:
        super().__init__(facts)
        self.text = text

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><b>{escape(each['label'])}</b> ({each['probability']:.0%}): "
            f"{as_html(self.text, each['words'])}</p>"
            for each in self["labels"]
        )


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
