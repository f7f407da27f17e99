"""Cross-validate the linear model, so that each row is scored by a model that never saw it."""

from collections.abc import Iterator

import numpy as np

from lgda_core.calibration.blending import fit_blend
from lgda_core.calibration.holdout import Holdout
from lgda_core.dataset.splits import choose_folds
from lgda_core.labels import Labelling, count_labels
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.settings.objectives import choose_objective
from lgda_core.settings.schema import Task
from lgda_core.training.sparse.linear import fit_linear

FOLDS = 5


def out_of_fold(
    texts: EncodedTexts, labelling: Labelling, task: Task, keys: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield a fold's rows and their probabilities. Rows with equal keys share a fold.

    The held-out fold also chooses C and the calibration: too few parameters to leak its labels.
    """
    labels = list(count_labels(labelling))
    folds = choose_folds(keys, labelling, FOLDS)
    for fold in np.unique(folds):
        held_out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        known, judged = ([labelling[row] for row in rows.tolist()] for rows in (rest, held_out))
        holdout = Holdout.of(known, judged, task, choose_objective("auto", task))
        columns = np.flatnonzero(np.isin(labels, list(count_labels(known))))
        probabilities = np.zeros((len(held_out), len(labels)), dtype=np.float32)
        probabilities[:, columns] = holdout.label_shares
        if holdout.truth.any() and len(columns) > 1:
            own = texts.take(held_out)
            model, _ = fit_linear(texts.take(rest), known, own, holdout)
            logits = model.score_texts(own)
            blend = fit_blend({"linear": logits[holdout.usable]}, holdout.truth, task)
            probabilities[:, columns] = blend.probabilities({"linear": logits}, task)
        yield held_out, probabilities
