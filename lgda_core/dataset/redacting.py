"""Reads the choice of --redact, redacts what pages show, and reports what was found."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from lgda_core.errors import InputError, suggestion
from lgda_core.formats.rows import counted
from lgda_core.personal_data.redaction import KINDS, find_personal_data, redact

_CHOICES = ("all", "none", *KINDS)
_FRAGMENT = re.compile(r"[@＠]|\d\W?\d\W?\d")


def redacted_kinds(chosen: str | Sequence[str]) -> list[str]:
    """Give the kinds that `read.redact` names, in a fixed order."""
    typed = chosen if isinstance(chosen, str) else ",".join(chosen)
    names = re.findall(r"[^\s,]+", typed.lower())
    for name in names:
        if name not in _CHOICES:
            raise InputError(f"--redact cannot be {name!r:.40}. {suggestion(name, _CHOICES)}")
    if "none" in names and set(names) != {"none"}:
        raise InputError("--redact cannot combine 'none' with another choice. Give only one.")
    return [kind for kind in KINDS if kind in names or "all" in names]


class PageRedactor:
    """Redacts what is written about a saved model's texts, whatever the model itself reads."""

    def __init__(self, of_model: Collection[str], chosen: str | Sequence[str] = "all") -> None:
        wanted = {*of_model, *redacted_kinds(chosen)}
        self.kinds = [kind for kind in KINDS if kind in wanted]

    def __call__(self, text: str) -> str:
        return redact(text, self.kinds)

    def safe_words(self, descriptions: dict[str, list[str]]) -> dict[str, list[str]]:
        """Drop words that may be fragments of a value, which the finders would not recognise."""
        return {
            label: [word for word in words if not (self.kinds and _FRAGMENT.search(word))]
            for label, words in descriptions.items()
        }

    def report(self, facts: Any, given_texts: Iterable[str]) -> None:
        found = Counter(each.kind for text in given_texts for each in find_personal_data(text))
        report_personal_data(facts, found, self.kinds)


def report_personal_data(report: Any, found: Counter[str], kinds: Collection[str]) -> None:
    """Add counts to a report, and a line to its warnings. No value is ever shown."""
    report["warnings"] = [redact(warning, kinds) for warning in report["warnings"]]
    if replaced := {kind: found[kind] for kind in KINDS if found[kind] and kind in kinds}:
        report["redacted"] = {kind: found[kind] for kind in kinds}
        by = "a placeholder" if sum(replaced.values()) == 1 else "placeholders"
        report["warnings"].append(f"Replaced {_name_counts(replaced)} with {by}.")
    if kept := {kind: found[kind] for kind in KINDS if found[kind] and kind not in kinds}:
        report["personal_data"] = kept
        report["warnings"].append(
            f"The texts hold personal data: {_name_counts(kept)}. These values were not replaced, "
            "so they can end up in models and files. To replace them, train with --redact all."
        )


def _name_counts(counts: dict[str, int]) -> str:
    return ", ".join(counted(count, KINDS[kind].noun) for kind, count in counts.items())
