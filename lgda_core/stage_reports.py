"""What each stage reports beside its files. The store keeps these as JSON, so keys never change."""

from typing import NotRequired, TypedDict

from lgda_core.settings.schema import Task


class Report(TypedDict):
    warnings: NotRequired[list[str]]
    cut_short: NotRequired[str]  # What a time limit cost. The store then never gives it as a hit.


class Finding(TypedDict):
    count: int
    places: list[str]  # The first few, as "line 12".


class PersonalDataCounts(TypedDict):
    # Values of personal data by kind: those that were replaced, and those that were kept.
    redacted: NotRequired[dict[str, int]]
    personal_data: NotRequired[dict[str, int]]


class ReadReport(Report, PersonalDataCounts):
    task: Task
    rows: dict[str, int]  # `usable` and `skipped`
    labels: dict[str, int]
    fingerprint: str
    text_columns: list[str]
    label_columns: list[str]
    skipped: dict[str, Finding]  # By reason.
    splits: dict[str, int]
    characters: dict[str, int]  # `shortest`, `median` and `longest`
    duplicates: Finding
    conflicts: Finding
    rare_labels: list[str]
    untagged: int
    corrected: NotRequired[int]
    renamed: NotRequired[dict[str, str]]
    listed: NotRequired[dict[str, str]]  # The label list, with each label's description or "".
    names: NotRequired[dict[str, str]]  # These two are of the listed labels that have one.
    parents: NotRequired[dict[str, str]]
    unlabelled: NotRequired[int]


class TokenizeReport(Report):
    tokens: int
    rows_tokenised: int
    rows_reused: int


class FilterReport(Report):
    rows: dict[str, int]  # By split.
    dropped: dict[str, int]  # By reason.
    folds: NotRequired[int]
    has_test_rows: NotRequired[bool]  # Beside the folds.


class EmbedReport(Report):
    words: int
    coverage: NotRequired[dict[str, float]]  # By published vectors, of `words` and of `tokens`.


class MemberReport(Report, total=False):
    parameters: int
    seconds: float
    peak_memory_mb: float
    # From the training loop. A check is one validation: its step, epoch, losses and score.
    checks: list[dict[str, float]]
    best: dict[str, float]
    tokens_per_second: float
    device: str
    resumed_at_step: int
    peak_gpu_bytes: int
    # From the linear model.
    features: int
    rows: int
    c: float
    by_passage: bool  # Whether it classifies a document by the one passage that tells most.
    ngram_kind: int  # Of the hashed n-grams that it reads, or 0 for the vocabulary's words.
    mixing: list[float]  # With many labels: the weights of rarity, of children and of a parent.
    ordered: bool
    # From members that learn from unlabelled texts: how many guessed labels they trained on.
    guessed_rows: int
    encoder: str  # The name of the pretrained encoder that it has.


class CandidateReport(TypedDict):
    parts: list[str]  # Its members.
    metric: str
    score: float
    loss: float


class ChoiceReport(TypedDict):
    parts: list[str]
    reason: str
    candidates: list[CandidateReport]


class TrainReport(Report):
    validation: NotRequired[CandidateReport]  # Not without labelled rows.
    used: list[str]  # The members that the model kept.
    parts: dict[str, MemberReport]  # Every member that was trained.
    choice: NotRequired[ChoiceReport]
    needs_no_encoder: NotRequired[bool]  # Whether the blend without it is nearly as good.


class AcceptanceReport(TypedDict):
    promised: float  # The precision asked for.
    accepted: float
    precision: float | None


class ScoresOfRows(TypedDict):
    rows: int
    metrics: dict[str, float]  # Empty if there are no rows.


class OtherModel(TypedDict):
    parts: list[str]
    metrics: dict[str, float]
    texts_per_second: float


class LevelScores(TypedDict):
    level: int  # 1 is the top of the tree.
    precision: float
    recall: float
    f1: float
    true_labels: int


class EvaluateReport(Report):
    measured_on: str  # `test rows` or `cross-validation`
    caveat: str  # Why the score means little, if it does.
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    scored_rows: NotRequired[int]  # Only if the data's column `picked` decides which they are.
    texts_per_second: NotRequired[float]
    guessing: dict[str, float]
    commonest_label: str
    levels: NotRequired[list[LevelScores]]  # With a tree of labels.
    calibration_error: dict[str, float]
    acceptance: list[AcceptanceReport]
    linear: NotRequired[dict[str, float]]
    without_encoder: NotRequired[OtherModel]
    without_near_copies: NotRequired[ScoresOfRows]  # Where the data's own split leaks.


class Leak(TypedDict):
    words: str
    label: str
    rows: int
    share_of_label: float
    precision: float


class FindingsReport(Report):
    leaks: list[Leak]
