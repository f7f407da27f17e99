"""What `lgda monitor` and `lgda suggest` return."""

from typing import NotRequired, TypedDict

from lgda_core.stage_reports import PersonalDataCounts


class Shift(TypedDict):
    before: float
    now: float
    shift: float
    alarm: bool
    label: NotRequired[str]  # For label shares: the one that changed most.
    words: NotRequired[list[str]]  # For new words: the commonest.


class Drift(TypedDict):
    rows: int
    new_words: Shift
    length: Shift
    label_shares: Shift
    confidence: Shift
    unfamiliar: NotRequired[Shift]
    alarms: list[str]


class Topic(TypedDict):
    rows: int  # Estimated from the sample, if the traffic is larger than that.
    words: list[str]
    examples: list[str]
    taken_for: str  # The label that its texts get most often.


class LabelShare(TypedDict):
    label: str
    before: float
    now: float


class MonitorResult(PersonalDataCounts):
    rows: int
    unfamiliar_share: float
    estimated_accuracy: float | None
    labels: list[LabelShare]
    topics: list[Topic]
    drift: NotRequired[Drift]  # Not if no row was new.
    alarms: list[str]
    warnings: list[str]
    report: NotRequired[str]
    run_id: NotRequired[str | None]


class SuggestResult(PersonalDataCounts):
    out: str
    rows: int
    candidates: int
    warnings: list[str]
