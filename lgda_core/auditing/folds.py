"""Each row's probabilities from a linear model that did not train on it."""

from collections.abc import Iterator

import numpy as np

from lgda_core.classical.linear import fit_linear
from lgda_core.labels import Labelling, count_labels
from lgda_core.prediction.scoring import score_texts
from lgda_core.selection.calibration import fit_blend
from lgda_core.selection.judge import Judge
from lgda_core.settings.aims import choose_aim
from lgda_core.settings.schema import Task
from lgda_core.training.examples import EncodedTexts

FOLDS = 5


def out_of_fold(
    texts: EncodedTexts, labelling: Labelling, task: Task, keys: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield a fold's rows and their probabilities. Rows with one key share a fold.

    A fold also chooses its model's C and calibrates it: a few numbers, which no one row can sway.
    """
    labels = list(count_labels(labelling))
    folds = np.unique(keys, return_inverse=True)[1] % FOLDS
    for fold in np.unique(folds):
        held_out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        known, judged = ([labelling[row] for row in rows.tolist()] for rows in (rest, held_out))
        judge = Judge.of(known, judged, task, choose_aim("auto", task))
        columns = np.flatnonzero(np.isin(labels, list(count_labels(known))))
        probabilities = np.zeros((len(held_out), len(labels)), dtype=np.float32)
        probabilities[:, columns] = judge.label_shares
        if judge.truth.any() and len(columns) > 1:
            own = texts.take(held_out)
            model, _ = fit_linear(texts.take(rest), known, own, judge)
            logits = score_texts(model, own)
            blend = fit_blend({"linear": logits[judge.usable]}, judge.truth, task)
            probabilities[:, columns] = blend.probabilities({"linear": logits}, task)
        yield held_out, probabilities
