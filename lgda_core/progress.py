"""How a long stage reports progress, without knowing who is watching."""

from collections.abc import Mapping
from typing import Protocol

# One validation of a network, as in a member's report: its step, epoch, losses and score.
Check = Mapping[str, float]


class Progress(Protocol):
    def __call__(self, done: int, total: int, note: str, check: Check | None = None, /) -> None:
        """`note` is for people, and may be empty. `check` comes right after a validation.

        `total` is an estimate, which may change from one call to the next.
        """


def no_progress(done: int, total: int, note: str, check: Check | None = None) -> None:
    """The Progress of a caller that shows none."""
