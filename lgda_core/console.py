"""Messages and progress for people, as plain lines on standard error.

The command line shows them otherwise on a terminal, by giving `using_display` a display of its own.
"""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from lgda_core.progress import Check, Progress

_SECONDS_BETWEEN_LINES = 15
_STEPS = 1_000_000
# Takes the share of the work that is done, and a note.
Bar = Callable[[float, str], None]


class Display:
    def __init__(self) -> None:
        self.warned: set[str] = set()

    def say(self, line: str) -> None:
        print(f"{line}\n", end="", file=sys.stderr, flush=True)  # One write, as threads share it.

    def status(self, line: str) -> None:
        self.say(line)

    @contextmanager
    def bar(self, name: str) -> Iterator[Bar]:
        shown_at = time.monotonic()

        def show(share: float, note: str) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
                shown_at = time.monotonic()
                self.say(f"{name:<9} {share:4.0%} {note}".rstrip())

        yield show


_displays: list[Display] = []


@contextmanager
def using_display(display: Display) -> Iterator[None]:
    """Send all threads' messages to this display. Within the block, no warning is repeated."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


def _display() -> Display:
    return _displays[-1] if _displays else Display()


def printable(line: str) -> str:
    """Blank out control characters, so that the user's data cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)


def say(line: str) -> None:
    _display().say(printable(line))


def status(line: str) -> None:
    """Say what is happening. A log keeps the line, and a terminal shows it until the next one."""
    _display().status(printable(line))


def warn(*warnings: str) -> None:
    warned = _display().warned
    for warning in warnings:
        if warning not in warned:
            warned.add(warning)
            say(f"Warning: {warning}")


@contextmanager
def showing_progress(name: str, listeners: Iterable[Progress] = ()) -> Iterator[Progress]:
    """Neither the display nor the listeners ever see the share done, or the best score, fall."""
    with _display().bar(name) as bar:
        yield _SteadyProgress(bar, list(listeners))


class _SteadyProgress:
    def __init__(self, bar: Bar, listeners: list[Progress]) -> None:
        self._bar, self._listeners = bar, listeners
        self._done, self._share, self._best = 0, 0.0, -math.inf
        self._first: tuple[float, int] | None = None

    def __call__(self, done: int, total: int, note: str, check: Check | None = None) -> None:
        if done > self._done:
            # The rest of the bar stands for the rest of the work, so a new total only changes the
            # bar's speed.
            self._share += (1 - self._share) * (done - self._done) / (max(total, done) - self._done)
            self._done = done
        if check:
            self._best = max(self._best, check["score"])
        # An error is scored by its negative.
        best = f"best score {abs(self._best):.3f}" if self._best > -math.inf else ""
        note = ", ".join(filter(None, [self._time_left(done, total), note, best]))
        self._bar(self._share, printable(note))
        for listener in self._listeners:
            listener(round(self._share * _STEPS), _STEPS, note, check)

    def _time_left(self, done: int, total: int) -> str:
        # The rate counts from the first report, as resumed work does not start from zero.
        started, initial = self._first = self._first or (time.monotonic(), done)
        if not initial < done < total:
            return ""
        seconds = (time.monotonic() - started) * (total - done) / (done - initial)
        return f"about {str(timedelta(seconds=math.ceil(seconds))).removeprefix('0:')} left"
