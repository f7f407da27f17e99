"""Cross-validate the linear model, so that each row is scored by a model that never saw it."""

from collections.abc import Iterator

import numpy as np

from lgda_core.calibration.blending import fit_blend
from lgda_core.calibration.holdout import Holdout
from lgda_core.dataset.splits import choose_folds
from lgda_core.label_matrix import row_batches, spread
from lgda_core.labels import Labelling, count_labels
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.plan.members import has_sparse_weights
from lgda_core.settings.objectives import choose_objective
from lgda_core.settings.schema import Task
from lgda_core.training.sparse.linear import fit_linear
from lgda_core.training.sparse.many_labels import fit_sparse_linear

FOLDS = 5


def out_of_fold(
    texts: EncodedTexts, labelling: Labelling, task: Task, keys: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of rows with their probabilities. Rows with equal keys share a fold.

    The held-out fold also chooses C and the calibration: too few parameters to leak its labels.
    """
    labels = list(count_labels(labelling))
    folds = choose_folds(keys, labelling, FOLDS)
    for fold in np.unique(folds):
        held_out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        known, judged = ([labelling[row] for row in rows.tolist()] for rows in (rest, held_out))
        holdout = Holdout.of(known, judged, task, choose_objective("auto", task))
        columns = np.flatnonzero(np.isin(labels, list(count_labels(known))))
        probabilities, shortlists = holdout.label_shares[None], None
        if len(holdout.true_labels.rows) and len(columns) > 1:
            own = texts.take(held_out)
            fit = fit_sparse_linear if has_sparse_weights(len(columns)) else fit_linear
            model, _ = fit(texts.take(rest), known, own, holdout)
            logits, shortlists = model.score_shortlists(own)
            holdout = holdout.shortlisted(shortlists)
            usable = {"linear": logits[holdout.usable]}
            blend = fit_blend(usable, holdout.truth, task, None, holdout.columns, len(columns))
            probabilities = blend.probabilities({"linear": logits}, task, shortlists)
        places = np.broadcast_to(
            columns if shortlists is None else columns[shortlists],
            (len(held_out), probabilities.shape[1]),
        )
        probabilities = np.broadcast_to(probabilities.astype(np.float32), places.shape)
        for batch in row_batches(len(held_out), len(labels)):
            yield held_out[batch], spread(probabilities[batch], places[batch], len(labels))
