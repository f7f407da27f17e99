"""What is known of the labels beside their rows: names that people can read, and a tree."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

_PATH = re.compile(r"(.*[^\s=>-])\s*>\s*[^\s=>][^>]*")


@dataclass(frozen=True)
class LabelScheme:
    names: dict[str, str] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)  # A parent need not be a label.
    descriptions: dict[str, str] = field(default_factory=dict)  # As the label list gave them.

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Self:
        """From the read stage's report. With no tree in the label list, paths may give one."""
        parents = report.get("parents") or _by_paths(report["labels"])
        described = {label: words for label, words in report.get("listed", {}).items() if words}
        return cls(report.get("names", {}), parents, described)

    def name(self, label: str) -> str:
        return self.names.get(label, label)

    def names_of(self, cell: str | list[str] | None) -> str | list[str] | None:
        """Name a prediction, be it one label, several or none."""
        return list(map(self.name, cell)) if isinstance(cell, list) else cell and self.name(cell)

    def title(self, label: str, most: int = 200) -> str:
        """Give the name beside the code, or alone if there is no room for both."""
        both = f"{self.names[label]} ({label})" if label in self.names else label
        return both if len(both) <= most else shorten(self.name(label), most)

    def titles(self, labels: Sequence[str], most: int) -> list[str]:
        """As `title`, but labels that would read alike are given more room."""
        titles = [self.title(label, most) for label in labels]
        uses = Counter(titles)
        return [
            title if uses[title] == 1 else self.title(label, 2 * most + 10)
            for label, title in zip(labels, titles, strict=True)
        ]

    def lineage(self, label: str) -> list[str]:
        """Give the path from the top of the tree down to the label."""
        path = [label]
        while path[-1] in self.parents:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def parent_numbers(self, labels: Sequence[str]) -> list[int]:
        """Give the number of each label's nearest ancestor among the labels, or -1."""
        number_of = {label: number for number, label in enumerate(labels)}
        above = (self.lineage(label)[-2::-1] for label in labels)
        return [next((number_of[it] for it in path if it in number_of), -1) for path in above]

    def headings(self, label_rows: Mapping[str, int]) -> list[int]:
        """Give the numbers of the parents if rows have only leaves: they then just group labels."""
        parents = set(self.parents.values())
        labels_used = {label for label, rows in label_rows.items() if rows}
        if not labels_used or labels_used & parents:
            return []
        return [number for number, label in enumerate(label_rows) if label in parents]

    def always_has_ancestors(self, rows: Iterable[Sequence[str]], labels: Sequence[str]) -> bool:
        """Tell whether tags with an ancestor among the labels occur, and never without it."""
        numbers = zip(labels, self.parent_numbers(labels), strict=True)
        parents = {label: labels[number] for label, number in numbers if number >= 0}
        return {parents[tag] in row for row in rows for tag in row if tag in parents} == {True}


def shorten(text: str, most: int) -> str:
    """Cut the middle, as paths and addresses differ at their ends."""
    start = most // 3
    return text if len(text) <= most else f"{text[:start]}…{text[start + 1 - most :]}"


def _by_paths(labels: Collection[str]) -> dict[str, str]:
    """Read `A > B` as B under A. One `age > 65` makes no tree: some parent must be shared."""
    parents = {}
    for label in labels:
        while label not in parents and (path := _PATH.fullmatch(label)):
            parents[label] = path[1]
            label = path[1]
    children = Counter(parents.values())
    is_tree = any(count > 1 or parent in labels for parent, count in children.items())
    return parents if is_tree else {}
