"""The trainer's progress, and its rules for early stopping and for halving the rate."""

import math
from dataclasses import dataclass, field

# An epoch of a tiny corpus is a handful of steps: too few to conclude that learning has ended.
_FEWEST_STEPS_WITHOUT_GAIN = 150
_FEWEST_STEPS_TO_STALL = 50
# Smaller gains are not worth another epoch.
_LEAST_SCORE_GAIN = 0.0005
_LEAST_LOSS_GAIN = 0.002  # As a share of the loss.
# Where every validation row is already right, the loss would shrink by that share for ever.
_NEGLIGIBLE_LOSS = 0.0002
# A network is futile if blending it removes less than 0.5% of the baseline's loss, and its own loss
# falls by less than 3% from one validation to the next.
_GAIN_TO_JOIN, _FAST_FALL = 0.005, 0.03
# For the estimate of the time left: the best loss usually comes after about so many steps.
_USUAL_STEPS = 2_000
# Each validation's gain is usually 30 to 60% of the one before.
_FAST_SHRINKING, _SLOW_SHRINKING = 0.3, 0.6


@dataclass
class TrainingState:
    learning_rate: float
    # Go by the validation loss alone, which is far steadier than a score.
    by_loss: bool = False
    # Train every epoch and keep the last weights, whatever the validations say.
    keeps_last: bool = False
    steps: int = 0
    checks: list[dict[str, float]] = field(default_factory=list)
    # The training loss since the last validation.
    loss_sum: float = 0.0
    loss_rows: int = 0
    tokens: int = 0
    seconds_in_steps: float = 0.0
    diverged: bool = False

    def best(self) -> dict[str, float]:
        """The validation with the best score; the loss decides between equals."""
        if self.keeps_last:
            return self.checks[-1]
        if self.by_loss:
            return self.lowest_loss()
        return max(self.checks, key=lambda check: (check["score"], -check["loss"]))

    def lowest_loss(self) -> dict[str, float]:
        return min(self.checks, key=lambda check: check["loss"])

    def loss_has_stalled(self) -> bool:
        stale_steps = self.steps - self.lowest_loss()["step"]
        return not self.keeps_last and stale_steps >= _FEWEST_STEPS_TO_STALL

    def should_stop(self, patience: int) -> bool:
        if self.diverged or self.keeps_last or not self.checks:
            return self.diverged
        if self.is_futile():
            return True
        last_gain = self._step_of_last_gain()
        stale = [check for check in self.checks if check["step"] > last_gain]
        stale_steps = self.checks[-1]["step"] - last_gain
        return len(stale) >= patience and stale_steps >= _FEWEST_STEPS_WITHOUT_GAIN

    def can_be_judged(self) -> bool:
        """Tell whether it has trained long enough to show whether it adds to the blend."""
        return bool(self.checks) and self.steps >= _FEWEST_STEPS_WITHOUT_GAIN

    def is_futile(self) -> bool:
        gains = [check["gain"] for check in self.checks[1:] if "gain" in check]
        return bool(gains) and max(gains) < _GAIN_TO_JOIN and self._last_fall() < _FAST_FALL

    def expected_steps(self, between_checks: float, patience: int) -> float:
        """Guess where early stopping will end the training."""
        if self.keeps_last:
            return math.inf
        if len(self.checks) < 2:
            last_gain = max(_USUAL_STEPS, between_checks)
        elif (last_gain := self._step_of_last_gain()) == self.checks[-1]["step"]:
            fall = max(self._last_fall(), _LEAST_LOSS_GAIN)
            further = math.log(_LEAST_LOSS_GAIN / fall, self._shrinking())
            last_gain += math.floor(further) * between_checks
        return last_gain + max(patience * between_checks, _FEWEST_STEPS_WITHOUT_GAIN)

    def _shrinking(self) -> float:
        if len(self.checks) < 3:
            return _FAST_SHRINKING
        ratio = self._last_fall() / max(_fall(*self.checks[-3:-1]), _LEAST_LOSS_GAIN)
        return min(max(ratio, _FAST_SHRINKING), _SLOW_SHRINKING)

    def _last_fall(self) -> float:
        return _fall(*self.checks[-2:])

    def _step_of_last_gain(self) -> float:
        step, score, loss = 0.0, -math.inf, math.inf
        for check in self.checks:
            if not self.by_loss and check["score"] > score + _LEAST_SCORE_GAIN:
                step, score = check["step"], check["score"]
            if check["loss"] < min(loss * (1 - _LEAST_LOSS_GAIN), loss - _NEGLIGIBLE_LOSS):
                step, loss = check["step"], check["loss"]
        return step

    def take_training_loss(self) -> float:
        mean = self.loss_sum / self.loss_rows if self.loss_rows else math.nan
        self.loss_sum, self.loss_rows = 0.0, 0
        return mean


def _fall(before: dict[str, float], now: dict[str, float]) -> float:
    return 1 - now["loss"] / max(before["loss"], _NEGLIGIBLE_LOSS)
