"""How long a network trains after a warm start, and on which rows."""

import math
from dataclasses import replace

import numpy as np

from lgda_core.settings.schema import TrainSettings

_FEWEST_ROWS_READ = 12_800  # 400 steps, in batches of the usual size.
# Old rows go with the new ones, or the network would forget them.
_ROWS_FOR_EACH_NEW = 4


def plan_update(
    settings: TrainSettings, rows: int, rows_to_learn: np.ndarray
) -> tuple[TrainSettings, np.ndarray]:
    """A trained network needs only a few steps at a lower rate. Give the rows for them, too."""
    settings = replace(settings, learning_rate=settings.learning_rate / 2)
    if settings.epochs != "auto" and len(rows_to_learn) == rows:
        return settings, rows_to_learn
    wanted = max(_FEWEST_ROWS_READ, _ROWS_FOR_EACH_NEW * len(rows_to_learn))
    old_rows = np.setdiff1d(np.arange(rows), rows_to_learn)
    # The count varies the sample, so that updates do not repeat the same old rows.
    shuffled = np.random.default_rng([settings.seed, rows]).permutation(old_rows)
    chosen = np.sort(np.concatenate([rows_to_learn, shuffled])[:wanted])
    epochs = min(math.ceil(_FEWEST_ROWS_READ / len(chosen)), 30)
    return replace(settings, epochs=epochs), chosen
