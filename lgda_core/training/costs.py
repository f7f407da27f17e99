"""What a run's work costs, in seconds of one Zen 3 core, so that a time limit can be shared out."""

from collections.abc import Iterable
from pathlib import Path

from lgda_core.artifacts import Dataset, Splits
from lgda_core.parquet import count_values
from lgda_core.settings.schema import EmbedSettings
from lgda_core.training.members.table import BASELINE, MemberKind
from lgda_core.vectors.word2vec import count_epochs

STARTING_SERVERS = 6.0
# The least that any run takes once its texts are tokens: the linear model, the report and MLflow.
_LEAST_RUN = 8.0
_READING_A_BYTE, _PREPARING_A_CHARACTER = 3e-8, 1.3e-7
_FINISHING, _FINISHING_A_TOKEN, _FINISHING_A_LOGIT = 6.0, 1.3e-7, 4e-6
_WORD2VEC_A_TOKEN, _COOCCURRENCE_A_TOKEN = 3.7e-6, 4e-7
_USEFUL_TRAINING = 10.0
_GPU_SPEED = 50


def of_quickest_run(source: Path) -> float:
    """A lower bound, from the size of the user's file."""
    return _LEAST_RUN + _READING_A_BYTE * source.stat().st_size


def of_quickest_run_after_reading(data: Dataset) -> float:
    characters = data.report["rows"]["usable"] * data.report["characters"]["median"]
    return _LEAST_RUN + _PREPARING_A_CHARACTER * characters


class Costs:
    def __init__(self, data: Dataset, splits: Splits, *, has_gpu: bool = False) -> None:
        rows, self._has_gpu = splits.report["rows"], has_gpu
        self.training_tokens, self._validation, self._test = (
            count_values(splits.tokens(split)) for split in ("train", "validation", "test")
        )
        self._logits = len(data.report["labels"]) * (rows["validation"] + rows["test"])

    def of_finishing(self, members: Iterable[MemberKind]) -> float:
        """From the trained members to the command's end."""
        shared = _FINISHING_A_TOKEN * self.training_tokens + _FINISHING_A_LOGIT * self._logits
        # The report explains some texts, which is like reading a few thousand tokens more.
        scoring = sum(self._of_reading(kind, self._test + 5_000) for kind in {BASELINE, *members})
        return _FINISHING + shared + scoring

    def of_least_training(self, kind: MemberKind) -> float:
        """With less time than this, a member is not begun."""
        return kind.start_seconds + self._of_reading(kind, 2 * self._validation)

    def of_vectors(self, settings: EmbedSettings) -> float:
        """With enough training after it to make them of use."""
        if settings.vectors == "cooccurrence":
            return _COOCCURRENCE_A_TOKEN * self.training_tokens + _USEFUL_TRAINING
        tokens = self.training_tokens * count_epochs(settings, self.training_tokens)
        return _WORD2VEC_A_TOKEN * tokens + _USEFUL_TRAINING

    def _of_reading(self, kind: MemberKind, tokens: int) -> float:
        is_on_gpu = self._has_gpu and "transformers" in kind.packages
        return tokens / kind.tokens_a_second / (_GPU_SPEED if is_on_gpu else 1)
