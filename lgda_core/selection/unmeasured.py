"""Assemble a model where no row has a label, and so nothing can be chosen or calibrated."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lgda_core.artifacts import Descriptions, TrainedMember, TrainedModel
from lgda_core.descriptions.describe import mine_again
from lgda_core.descriptions.table import write_descriptions
from lgda_core.label_matrix import Columns
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.blend import Blend
from lgda_core.prediction.decision import Decision, Thresholds, plain_decision
from lgda_core.selection.model_writer import ModelWriter
from lgda_core.stage_reports import TrainReport
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import BASELINE, MEMBER_BY_NAME

_UNMEASURED = (
    "This model is unmeasured: no row has a label, so it has no score and promises no precision. "
    "Label a few rows of each kind to measure and improve it."
)


def assemble_unmeasured(
    data: TrainingData,
    members: Mapping[str, TrainedMember],
    logits: Mapping[str, np.ndarray],
    columns: Columns,
    out: TrainedModel,
    report: TrainReport,
) -> TrainReport:
    """`logits` are for the unlabelled texts. The descriptions are mined from their guesses."""
    labels = list(data.label_counts)
    # Untaught, the linear model knows only the names' own words.
    is_taught = members[BASELINE.name].report.get("guessed_rows")
    used = [name for name in members if is_taught or name != BASELINE.name] or [BASELINE.name]
    usual = {name: MEMBER_BY_NAME[name].usual_weight for name in used}
    weights = {name: usual[name] / sum(usual.values()) for name in used}
    blend = Blend(weights, [0.0] * len(labels), shortlists=columns is not None)
    decision: Decision = plain_decision(data.task, len(labels))
    if data.task == "multi":
        decision = Thresholds([0.5] * len(labels), at_least_one=True)
    answers = Answers.of(decision, blend.probabilities(logits, data.task, columns), columns)
    answers.save(out.answers)

    guesses = answers.given(len(labels)).labelling(labels)
    texts, settings = data.validation.tokens(), data.settings.describe
    assert data.descriptions
    mined = mine_again(data.descriptions, texts, guesses, data.vocabulary, settings)
    with tempfile.TemporaryDirectory() as temporary:
        table = Descriptions(Path(temporary)).table
        write_descriptions(mined, table)
        ModelWriter(data, members, table, guesses).write(out.model, blend, decision, answers)
    report["used"], report["warnings"] = used, [*report["warnings"], _UNMEASURED]
    return report
