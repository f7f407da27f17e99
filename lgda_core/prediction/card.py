"""What a model knows beside its weights. Exports copy this file."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lgda_core.label_matrix import Columns, pick, shortlist, with_ancestors
from lgda_core.label_scheme import LabelScheme
from lgda_core.prediction.acceptance import Acceptance
from lgda_core.prediction.blend import Blend, to_probabilities
from lgda_core.prediction.decision import Decision, parse_decision
from lgda_core.prediction.familiarity import Familiarity
from lgda_core.settings.schema import MAX_TOKENS_READ, ModelSettings, Task, TokenizeSettings

if TYPE_CHECKING:
    from lgda_core.prediction.profile import TextProfile


@dataclass(frozen=True)
class ModelCard:
    task: Task
    label_counts: dict[str, int]
    training_rows: int
    # The columns that it was trained on. Before format 4, only if the user had named them.
    text_columns: list[str]
    model: ModelSettings
    tokenize: TokenizeSettings
    tokenizer_identity: dict[str, str]
    # Its weights name the model's members.
    blend: Blend
    decision: Decision
    # None in a model of format 1, and in one that had no labelled rows.
    acceptance: Acceptance | None
    # None before format 3.
    profile: "TextProfile | None"
    # These two are None before format 4.
    familiarity: Familiarity | None = None
    acceptance_by_label: dict[str, Acceptance] | None = None
    # The kinds of personal data that it replaces in every text.
    redact: list[str] = field(default_factory=list)
    redaction_rules: int = 1  # The version of the rules that find them.
    scheme: LabelScheme = field(default_factory=LabelScheme)
    # With a tree and one label a text: the probability at which an ancestor may be accepted.
    ancestor_acceptance: Acceptance | None = None

    def probabilities(self, logits: np.ndarray) -> tuple[np.ndarray, Columns]:
        """Give those of all the labels or, if they are very many, of each text's shortlist."""
        columns = shortlist(logits) if self.blend.shortlists else None
        if columns is not None and (parents := getattr(self.decision, "parents", None)):
            columns = with_ancestors(columns, parents)
        return to_probabilities(pick(logits, columns).astype(float), self.task), columns

    def as_json(self) -> dict[str, object]:
        # As pairs, since JSON tools are free to reorder an object and the labels' order matters.
        return asdict(self) | {"label_counts": list(self.label_counts.items())}


def parse_card(fields: dict[str, Any], profile: "TextProfile | None" = None) -> ModelCard:
    parsed: dict[str, Any] = {
        "label_counts": dict(fields["label_counts"]),
        "model": ModelSettings(**{"max_tokens": MAX_TOKENS_READ} | fields["model"]),  # As format 4.
        "scheme": LabelScheme(**fields.get("scheme", {})),
        "profile": profile,
        "tokenize": TokenizeSettings(**fields["tokenize"]),
        "blend": Blend(**fields["blend"]),
        "decision": parse_decision(fields["decision"]),
        "acceptance": fields["acceptance"] and _parse_acceptance(fields["acceptance"]),
        "familiarity": fields.get("familiarity") and Familiarity(**fields["familiarity"]),
    }
    if of_ancestors := fields.get("ancestor_acceptance"):
        parsed["ancestor_acceptance"] = _parse_acceptance(of_ancestors)
    if by_label := fields.get("acceptance_by_label"):
        parsed["acceptance_by_label"] = {
            label: _parse_acceptance(own) for label, own in by_label.items()
        }
    return ModelCard(**fields | parsed)


def _parse_acceptance(fields: dict[str, Any]) -> Acceptance:
    if fields.get("rests_on_calibration"):
        # Format 4 gave a rare label thresholds with no bound, which promised too much.
        return Acceptance([], [])
    return Acceptance(fields["confidences"], fields["precisions"])
