"""The time that `--time-limit` leaves, and what fits into it on this machine."""

import math
import re
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Self

from lgda_core.errors import InputError

_UNITS = {"h": 3600, "m": 60, "s": 1, "": 1}
_PART = r"(\d+(?:\.\d+)?) *(?:(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?|$) *"
# A cost is in seconds of one Zen 3 core, which sums this many squares a second.
_SQUARES_A_SECOND, _SQUARES_IN_TRIAL = 18_000_000, 200_000
_STARTED: ContextVar[float] = ContextVar("started")


class OutOfTimeError(InputError):
    """A member that raises it is left out. It reaches the user only if no model is possible."""


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # By time.monotonic().
    slowness: float = 1.0  # The seconds that a cost of 1 takes here.
    limit: float | None = None  # The seconds that the user gave.

    @classmethod
    def after(cls, seconds: float) -> Self:
        """The time counts from the start of the outermost `counting_time`."""
        started = _STARTED.get(time.monotonic())
        # The best of several trials, so that a moment's other work does not refuse a run.
        trials = timeit.repeat(_sum_squares, number=1, repeat=10)
        return cls(started + seconds, min(trials) * _SQUARES_A_SECOND / _SQUARES_IN_TRIAL, seconds)

    @property
    def is_set(self) -> bool:
        return self.at < math.inf

    def seconds_left(self) -> float:
        return self.at - time.monotonic()

    def budget(self) -> float:
        """Give the greatest cost that still fits."""
        return self.seconds_left() / self.slowness

    def reserving(self, cost: float) -> Self:
        return replace(self, at=self.at - cost * self.slowness)

    def share(self, fraction: float) -> Self:
        return replace(self, at=time.monotonic() + fraction * self.seconds_left())

    def require(self, cost: float) -> None:
        if (missing := cost * self.slowness - self.seconds_left()) > 0:
            raise OutOfTimeError(
                "--time-limit is too short for even the quickest model on this data. "
                f"Give it about {5 * math.ceil(missing / 4)} s more."
            )


NO_DEADLINE = Deadline()


def _sum_squares() -> int:
    return sum(number * number for number in range(_SQUARES_IN_TRIAL))


@contextmanager
def counting_time() -> Iterator[None]:
    earlier = _STARTED.set(_STARTED.get(time.monotonic()))
    try:
        yield
    finally:
        _STARTED.reset(earlier)


def parse_duration(value: str | float) -> float:
    """Read seconds, or a time such as 90s, 5m or 1h30m."""
    text = str(value).strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    seconds = sum(float(number) * _UNITS["".join(unit)] for number, *unit in parts)
    # A bare number after a unit could be minutes or seconds.
    if not seconds or (len(parts) > 1 and not any(parts[-1][1:])):
        raise InputError(
            f"--time-limit cannot be {value!r:.40}. Give a time such as 90s, 5m or 2h."
        )
    return seconds
