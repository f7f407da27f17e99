"""What the promotion test found."""

from typing import NamedTuple, TypedDict


class Evidence(TypedDict, total=False):
    data_rows: int
    champions_rows: int
    metric: str
    rows: int  # Those that were scored.
    challenger: float
    champion: float
    guessing: float
    lead_interval: list[float]
    share_won: float
    new_labels: str
    against: int | None  # The champion's version.
    cut_short: str
    new_rows: int  # While the retraining waits for more.


class Verdict(NamedTuple):
    promoted: bool
    reason: str
    evidence: Evidence

    def with_remark(self, remark: str) -> "Verdict":
        return self._replace(reason=f"{self.reason} {remark}")
