"""Which predictions can be accepted unseen, at a promised precision."""

import math
from dataclasses import dataclass

from lgda_core.errors import InputError


@dataclass(frozen=True)
class Acceptance:
    """From each confidence up, at least the matching share of predictions is right. Both fall."""

    confidences: list[float]
    precisions: list[float]

    def threshold(self, precision: float) -> float:
        """The lowest confidence that keeps the promise, or infinity if none does."""
        require_precision(precision)
        steps = zip(self.confidences, self.precisions, strict=True)
        keeping = [confidence for confidence, promised in steps if promised >= precision]
        return min(keeping, default=math.inf)


def require_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise InputError(
            f"The precision cannot be {precision:g}. Give a share between 0 and 1, such as 0.95."
        )
