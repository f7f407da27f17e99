"""What a run's work costs, in seconds of one Zen 3 core, so that a time limit can be shared out."""

from collections.abc import Iterable
from pathlib import Path

from lgda_core.deadline import Deadline
from lgda_core.label_matrix import MOST_LABELS_IN_FULL
from lgda_core.plan.facts import CorpusSize
from lgda_core.settings.schema import EmbedSettings
from lgda_core.stage_reports import ReadReport

STARTING_SERVERS = 6.0
# The least that any run takes once its texts are tokens: the linear model, the report and MLflow.
_LEAST_RUN = 8.0
_READING_A_BYTE, _PREPARING_A_CHARACTER = 3e-8, 1.3e-7
_FINISHING, _FINISHING_A_TOKEN, _FINISHING_A_LOGIT = 6.0, 1.3e-7, 4e-6
_WORD2VEC_A_TOKEN, _COOCCURRENCE_A_TOKEN = 3.7e-6, 4e-7
_USEFUL_TRAINING = 10.0
# How fast each member predicts, and how long it takes to start.
_TOKENS_A_SECOND = {"linear": 1_000_000, "network": 300_000, "sparse": 50_000}
_ENCODER_TOKENS_ON_CPU, _ENCODER_TOKENS_ON_GPU = 1_800, 100_000
_TUNING_TIME = 2  # How many times as long a token takes in tuning as in reading.
_STARTING, _STARTING_AN_ENCODER = 2.0, 8.0
# A larger baseline takes half a gigabyte, and little time beside a network's from the beginning.
_MOST_TOKENS_SIDE_BY_SIDE = 10_000_000


def of_quickest_run(source: Path) -> float:
    """A lower bound, from the size of the user's file. A folder or a pattern counts as empty."""
    return _LEAST_RUN + _READING_A_BYTE * (source.stat().st_size if source.is_file() else 0)


def of_quickest_run_after_reading(data: ReadReport) -> float:
    return (
        _LEAST_RUN + _PREPARING_A_CHARACTER * data["rows"]["usable"] * data["characters"]["median"]
    )


def of_reading(member: str, tokens: float, on_gpu: bool) -> float:
    of_encoder = _ENCODER_TOKENS_ON_GPU if on_gpu else _ENCODER_TOKENS_ON_CPU
    return tokens / _TOKENS_A_SECOND.get(member, of_encoder)


def of_tuning(trained: int, read: int, on_gpu: bool) -> float:
    """Afterwards the tuned layers read all the texts, which is about a quarter of a full pass."""
    return of_reading("encoder", _TUNING_TIME * trained + read / 4, on_gpu)


def of_least_training(size: CorpusSize, member: str, on_gpu: bool) -> float:
    """With less time than this, a member is not begun."""
    starting = _STARTING if member in _TOKENS_A_SECOND else _STARTING_AN_ENCODER
    return starting + of_reading(member, 2 * size.validation_tokens, on_gpu)


def deadline_for_member(
    size: CorpusSize, members: Iterable[str], deadline: Deadline, on_gpu: bool = False
) -> Deadline:
    """Reserve the time from these trained members to the command's end."""
    logits = min(size.labels, MOST_LABELS_IN_FULL) * size.held_out_rows
    shared = _FINISHING + _FINISHING_A_TOKEN * size.tokens + _FINISHING_A_LOGIT * logits
    # The report explains some texts, which is like reading a few thousand tokens more.
    scored = size.test_tokens + 5_000
    scoring = sum(of_reading(member, scored, on_gpu) for member in {"linear", *members})
    return deadline.reserving(shared + scoring)


def has_time_for_vectors(
    size: CorpusSize, settings: EmbedSettings, members: Iterable[str], deadline: Deadline
) -> bool:
    """With enough training after them to make them of use."""
    cost = _COOCCURRENCE_A_TOKEN * size.tokens
    if settings.vectors != "cooccurrence":
        cost = _WORD2VEC_A_TOKEN * size.tokens * settings.count_epochs(size.tokens)
    return cost + _USEFUL_TRAINING < deadline_for_member(size, members, deadline).budget()


def fits_beside_baseline(size: CorpusSize, *, is_update: bool) -> bool:
    return is_update or size.tokens <= _MOST_TOKENS_SIDE_BY_SIDE
