"""The end of the train stage: from trained members to a model folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lgda_core.artifacts import TrainedMember, TrainedModel
from lgda_core.calibration.candidates import Candidate
from lgda_core.calibration.holdout import Holdout
from lgda_core.label_matrix import MOST_LABELS_IN_FULL, Columns, pick, shortlist
from lgda_core.prediction.answers import Answers
from lgda_core.selection.choice import Choice, choose
from lgda_core.selection.model_writer import ModelWriter
from lgda_core.settings.objectives import choose_objective, sign_of
from lgda_core.stage_reports import CandidateReport, TrainReport
from lgda_core.training.data import TrainingData
from lgda_core.training.members.table import BASELINE, MEMBER_BY_NAME, MemberKind

Logits = Mapping[str, np.ndarray]

# The blend without the encoder is as good as the model if its score is within this.
_AS_GOOD = 0.01


def assemble_model(
    data: TrainingData,
    members: Mapping[str, TrainedMember],
    out: TrainedModel,
    left_out: Sequence[MemberKind] = (),
) -> TrainReport:
    """`left_out` are the members for which a time limit had no room."""
    logits, columns = _held_out_logits(members)
    # A cached train stage runs no member's task, and must still be logged in full.
    report: TrainReport = {
        "used": [],
        "parts": {
            name: {**member.report, "seconds": member.seconds_to_compute}
            for name, member in members.items()
        },
        "warnings": [line for each in members.values() for line in each.report.get("warnings", [])],
    }
    losses = [
        f"{MEMBER_BY_NAME[name].title} {each.report['cut_short']}"
        for name, each in members.items()
        if "cut_short" in each.report
    ]
    if losses := losses + [f"{kind.title} was left out" for kind in left_out]:
        report["cut_short"] = f"The time limit cut training short: {'; '.join(losses)}."
        report["warnings"].append(f"{report['cut_short']} A run with more time goes on from here.")
    if not data.dataset.is_labelled:
        from lgda_core.selection.unmeasured import assemble_unmeasured  # It mines with SciPy.

        return assemble_unmeasured(data, members, logits, columns, out, report)

    objective = choose_objective(data.settings.train.optimize, data.task)
    held_out = data.train if data.fold_count else data.validation
    holdout = Holdout.of(
        data.train.labels, held_out.labels, data.task, objective, data.label_counts
    ).shortlisted(columns)
    if data.scheme.always_has_ancestors(data.train.labels, holdout.labels):
        holdout = replace(holdout, parents=data.scheme.parent_numbers(holdout.labels))

    def choose_on(is_used: np.ndarray, names: Iterable[str] = tuple(logits)) -> Choice:
        usable = {name: logits[name][is_used & holdout.usable] for name in names}
        return choose(usable, holdout.take(is_used), data.settings)

    assert data.descriptions
    writer = ModelWriter(data, members, data.descriptions.table)

    def save(candidate: Candidate, folder: Path) -> Answers:
        answers = candidate.answer(logits, data.task, columns)
        is_right = holdout.is_right(candidate.decision, answers.probabilities)
        return writer.write(folder, candidate.blend, candidate.decision, answers, is_right)

    all_rows = np.ones(len(holdout.usable), dtype=bool)
    choice = choose_on(all_rows)
    familiarity = save(choice.chosen, out.model).familiarity
    report["used"] = choice.chosen.members
    report["validation"] = _summarise(choice.chosen, objective)
    # For each file of out-of-fold answers, how its candidate is chosen on some of the rows.
    by_file = {out.answers: lambda rows: choose_on(rows).chosen}
    if len(members) > 1:
        save(choice.baseline, out.baseline)
        by_file[out.baseline_answers] = lambda rows: choose_on(rows, [BASELINE.name]).chosen
        report["choice"] = {
            "parts": choice.chosen.members,
            "reason": choice.reason,
            "candidates": [_summarise(each, objective) for each in choice.candidates],
        }
    of_words = [name for name in members if not MEMBER_BY_NAME[name].is_encoder]
    if of_words and not set(choice.chosen.members) <= set(of_words):
        lighter = choose_on(all_rows, of_words).chosen
        save(lighter, out.without_encoder)
        by_file[out.answers_without_encoder] = lambda rows: choose_on(rows, of_words).chosen
        report["needs_no_encoder"] = lighter.score >= choice.chosen.score - _AS_GOOD
    if data.fold_count:
        for file, choose_candidate in by_file.items():
            answers = _answer_out_of_fold(choose_candidate, logits, columns, data)
            replace(answers, familiarity=familiarity).save(file)
    return report


def _held_out_logits(members: Mapping[str, TrainedMember]) -> tuple[Logits, Columns]:
    """With very many labels, give only those of a shortlist, which the members draw up together."""
    saved = [load_file(each.validation_logits) for each in members.values()]
    logits, columns = [each["logits"] for each in saved], saved[0].get("columns")
    if logits[0].shape[1] > MOST_LABELS_IN_FULL:
        columns = shortlist(np.sum(logits, axis=0))
        logits = [pick(each, columns) for each in logits]
    return dict(zip(members, logits, strict=True)), columns


def _answer_out_of_fold(
    choose_on: Callable[[np.ndarray], Candidate],
    logits: Logits,
    columns: Columns,
    data: TrainingData,
) -> Answers:
    """Answer each fold by a blend and a rule that the other folds chose, and not its own rows."""
    by_fold = []
    for fold in range(data.fold_count):
        is_held_out = data.folds == fold
        candidate = choose_on(~is_held_out if data.fold_count > 1 else is_held_out)
        by_fold.append(candidate.answer(logits, data.task, columns).take(is_held_out))
    return Answers.join(by_fold).take(np.argsort(np.argsort(data.folds, kind="stable")))


def _summarise(candidate: Candidate, objective: str) -> CandidateReport:
    score = sign_of(objective) * candidate.score
    return {"parts": candidate.members, "metric": objective, "score": score, "loss": candidate.loss}
