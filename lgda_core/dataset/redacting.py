"""Reads the choice of --redact, and reports the personal data that a scan found."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from lgda_core.errors import InputError, suggestion
from lgda_core.formats.rows import counted
from lgda_core.personal_data.redaction import KINDS

_CHOICES = ("all", "none", *KINDS)


def redacted_kinds(chosen: str | Sequence[str]) -> list[str]:
    """Give the kinds that `read.redact` names, in a fixed order."""
    typed = chosen if isinstance(chosen, str) else ",".join(chosen)
    names = re.findall(r"[^\s,]+", typed.lower())
    for name in names:
        if name not in _CHOICES:
            raise InputError(f"--redact cannot be {name!r:.40}. {suggestion(name, _CHOICES)}")
    if "none" in names and set(names) != {"none"}:
        raise InputError("--redact cannot join none with another choice. Give one or the other.")
    return [kind for kind in KINDS if kind in names or "all" in names]


def report_personal_data(report: Any, found: Counter[str], kinds: Collection[str]) -> None:
    """Add counts to a report, and a line to its warnings. No value is ever shown."""
    if replaced := {kind: found[kind] for kind in KINDS if found[kind] and kind in kinds}:
        report["redacted"] = {kind: found[kind] for kind in kinds}
        report["warnings"].append(f"Replaced {_name_counts(replaced)} with placeholders.")
    if kept := {kind: found[kind] for kind in KINDS if found[kind] and kind not in kinds}:
        report["personal_data"] = kept
        report["warnings"].append(
            f"The texts hold personal data: {_name_counts(kept)}. A model can learn such values, "
            "and reports can show them. To put placeholders in their place, give --redact all."
        )


def _name_counts(counts: dict[str, int]) -> str:
    return ", ".join(counted(count, KINDS[kind].noun) for kind, count in counts.items())
