"""The confidence from which predictions reach a target precision, and need no review."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Acceptance:
    """Falling thresholds, each with a lower bound on the precision of the rows above it."""

    confidences: list[float]
    precisions: list[float]

    def threshold(self, precision: float) -> float:
        """The lowest confidence that reaches the precision, or infinity if none does."""
        steps = zip(self.confidences, self.precisions, strict=True)
        enough = [confidence for confidence, bound in steps if bound >= precision]
        return min(enough, default=math.inf)
