"""An audit's findings that call for action, in words."""

from collections.abc import Iterator
from typing import Any

# A few near-duplicates are in most real data, and move no score.
_FEWEST_COPIES, _LEAST_SHARE_OF_COPIES = 5, 0.005


def alarms(facts: dict[str, Any]) -> Iterator[str]:
    for leak in facts["leaks"]:
        yield (
            f"{leak['words']!r:.80} gives the label {leak['label']!r:.80} away: it is in "
            f"{leak['share_of_label']:.0%} of that label's texts, and right "
            f"{leak['precision']:.1%} of the time. Take it out, unless new texts will have it too."
        )
    copies = facts["near_duplicates"]
    if copies["count"] >= _FEWEST_COPIES and copies["share"] >= _LEAST_SHARE_OF_COPIES:
        yield (
            f"{copies['count']:,} held-out rows ({copies['share']:.1%}) are nearly the same as a "
            "row of another split, which flatters the scores. Delete them, or use --group."
        )
    yield from facts.get("drift", {}).get("alarms", [])
