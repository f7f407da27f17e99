"""The evaluate stage: score a model on the test rows, or by its out-of-fold answers."""

import time
from itertools import compress
from pathlib import Path

import numpy as np

from lgda_core.artifacts import Evaluation, TrainedModel
from lgda_core.evaluation.scoring import answer_rows, model_outcomes, score_answers
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.classifier import Predictor
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import EvaluateReport
from lgda_core.training.members.table import BASELINE
from lgda_core.training.split import Split
from lgda_core.vectors.kept_states import keeping_states

_MOST_TEXTS_TIMED, _SECONDS_TIMED = 1_000, 0.5
_AT_RANDOM = (
    "The score uses only the {:,} rows that were picked at random for labelling, because the "
    "others are not typical of your texts."
)
_ALL_TARGETED = (
    "None of the scored rows was picked at random for labelling. They are harder than most, so "
    "the true score is probably higher."
)


def evaluate_model(
    model: TrainedModel, test: Split, device: str, out: Evaluation, progress: Progress = no_progress
) -> EvaluateReport:
    classifier = Predictor(model.model, device)
    # Given its training rows, a model is scored by the answers that cross-validation gave them.
    folds = test.splits.report["folds"] if test.name == "train" else 0

    def answers_of(classifier: Predictor, out_of_fold: Path) -> Answers:
        if not folds:
            return answer_rows(classifier, test, progress)
        answers = Answers.load(out_of_fold)
        return answers if test.positions is None else answers.take(test.positions)

    def metrics_of(answers: Answers) -> dict[str, float]:
        return model_outcomes(classifier, test.labels, answers).metrics()

    answers = answers_of(classifier, model.answers)
    objective = model.report["validation"]["metric"]
    groups = test.splits.row_keys()[test.rows]
    report = score_answers(classifier, test, answers, objective, out, folds, groups)
    report["texts_per_second"] = _measure_speed(classifier, test)
    if test.dataset.targeted.exists():
        report["scored_rows"] = rows = len(test.rows)
        remark = _ALL_TARGETED if test.positions is None else _AT_RANDOM.format(rows)
        report["warnings"].append(remark)
    is_new = ~np.isin(test.rows, test.splits.leaked_rows())
    if not is_new.all():
        truth, metrics = list(compress(test.labels, is_new)), {}
        if truth:
            metrics = model_outcomes(classifier, truth, answers.take(is_new)).metrics()
        report["without_near_copies"] = {"rows": len(truth), "metrics": metrics}
    if model.baseline.exists():
        if folds or list(classifier.members) != [BASELINE.name]:
            answers = answers_of(Predictor(model.baseline, device), model.baseline_answers)
        report["linear"] = metrics_of(answers)
    if model.without_encoder.exists():
        lighter = Predictor(model.without_encoder, device)
        report["without_encoder"] = {
            "parts": list(lighter.members),
            "metrics": metrics_of(answers_of(lighter, model.answers_without_encoder)),
            "texts_per_second": _measure_speed(lighter, test),
        }
    return report


def _measure_speed(classifier: Predictor, test: Split) -> float:
    """Give the texts a second, for new texts: an encoder gets no cached states."""
    texts, done = next(test.texts()).to_pylist()[:_MOST_TEXTS_TIMED], 0
    with keeping_states(None):
        classifier.predict_proba(texts[:1])  # The first call also prepares the members.
        started = time.perf_counter()
        while done < len(texts) and time.perf_counter() - started < _SECONDS_TIMED:
            done += len(classifier.predict_proba(texts[done : 2 * done + 8]))
    return done / (time.perf_counter() - started)
