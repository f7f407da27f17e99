"""The evaluate stage: score a model on the test rows, or by its out-of-fold answers."""

import time
from dataclasses import replace
from itertools import compress

import numpy as np

from lgda_core.artifacts import Evaluation, TrainedModel
from lgda_core.evaluation.scoring import answer_rows, model_outcomes, score_answers
from lgda_core.prediction.answers import Answers
from lgda_core.prediction.classifier import Predictor
from lgda_core.progress import Progress, no_progress
from lgda_core.stage_reports import EvaluateReport
from lgda_core.training.members.table import BASELINE
from lgda_core.training.split import Split

_ROWS_TIMED = 200


def evaluate_model(
    model: TrainedModel, test: Split, device: str, out: Evaluation, progress: Progress = no_progress
) -> EvaluateReport:
    classifier = Predictor(model.model, device)
    # Given its training rows, a model is scored by the answers that cross-validation gave them.
    folds = test.splits.report["folds"] if test.name == "train" else 0
    first_rows = np.arange(len(test.labels))[:_ROWS_TIMED]
    timed = replace(test, of_training_rows=first_rows) if folds else test
    started = time.perf_counter()
    answers = answer_rows(classifier, timed, progress)
    rate = len(answers.confidence) / (time.perf_counter() - started)
    if folds:
        answers = Answers.load(model.answers)
    objective = model.report["validation"]["metric"]
    groups = test.splits.row_keys()[test.rows]
    report = score_answers(classifier, test, answers, objective, out, folds, groups)
    report["texts_per_second"] = rate
    is_new = ~np.isin(test.rows, test.splits.leaked_rows())
    if not is_new.all():
        truth, metrics = list(compress(test.labels, is_new)), {}
        if truth:
            metrics = model_outcomes(classifier, truth, answers.take(is_new)).metrics()
        report["without_near_copies"] = {"rows": len(truth), "metrics": metrics}
    if model.baseline.exists():
        if folds:
            answers = Answers.load(model.baseline_answers)
        elif list(classifier.members) != [BASELINE.name]:
            answers = answer_rows(Predictor(model.baseline, device), test)
        report["linear"] = model_outcomes(classifier, test.labels, answers).metrics()
    return report
