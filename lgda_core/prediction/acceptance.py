"""The confidence from which predictions reach a target precision, and need no review."""

import math
from dataclasses import dataclass

from lgda_core.errors import InputError


@dataclass(frozen=True)
class Acceptance:
    """Falling thresholds, each with a lower bound on the precision of the rows above it."""

    confidences: list[float]
    precisions: list[float]

    def threshold(self, precision: float) -> float:
        """The lowest confidence that reaches the precision, or infinity if none does."""
        require_precision(precision)
        steps = zip(self.confidences, self.precisions, strict=True)
        enough = [confidence for confidence, bound in steps if bound >= precision]
        return min(enough, default=math.inf)


def require_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise InputError(
            f"The precision cannot be {precision:g}. Give a share between 0 and 1, such as 0.95."
        )
