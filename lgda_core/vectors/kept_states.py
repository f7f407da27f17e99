"""Says where encoders keep their frozen layers' output, for all the code within a block."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

# Training has a budget of its own, but a file to be scored may have any size.
MOST_BYTES_FOR_SCORING = 2 * 2**30


class Keeping(NamedTuple):
    folder: Path | None
    most_bytes: float = math.inf  # A cache of this size takes no more texts.


NOWHERE = Keeping(None)
KEEPING: ContextVar[Keeping] = ContextVar("keeping", default=NOWHERE)


@contextmanager
def keeping_states(folder: Path | None, most_bytes: float = math.inf) -> Iterator[None]:
    earlier = KEEPING.set(Keeping(folder, most_bytes))
    try:
        yield
    finally:
        KEEPING.reset(earlier)
