"""What the data's size decides for a network: its settings within `auto`, and its training time."""

import math
from dataclasses import replace

import numpy as np

from lgda_core.plan.facts import Adjustment, CorpusSize
from lgda_core.settings.schema import Choices, TrainSettings, choose_epochs

_TINY_ROWS, _MANY_ROWS, _VERY_MANY_ROWS = 2_000, 20_000, 80_000
_VERY_SHORT_TEXT, _SHORT_TEXT = 20, 30
_SMALL_TOKENS, _LARGE_TOKENS = 800_000, 2_000_000
_MANY_LABELS = 20
# word2vec and the network each read about this many tokens, in as many passes as that takes.
_WORD2VEC_TOKENS, _NETWORK_TOKENS = 5_000_000, 60_000_000
# Later epochs still gain, but little for their time. Rare labels are the last to be learnt.
_MOST_EPOCHS, _MOST_FOR_MANY_LABELS, _MOST_FOR_MANY_IN_FAST = 6, 12, 8
# The attention's cost grows with the labels times the width.
_LABELS_FOR_NARROW = 40
_VECTOR_SETTINGS = ("embed.vectors", "embed.epochs", "embed.workers")
# With rare words slowed and the layers decayed, the network overfits later, and can learn faster.
_REGULARISED: Choices = {
    "train.optimizer": "adamw",
    "train.weight_decay": 0.1,
    "train.learning_rate": 0.006,
    "train.vector_scale": 0.6,
}
# A rare word's gradient is one text's over the batch size, and the epsilon must follow it.
_VECTOR_EPSILON_A_TEXT = 0.016
_TOKENS_FOR_AUTO_EPOCHS = 40_000_000
_FEWEST_ROWS_IN_UPDATE = 12_800  # 400 steps, in batches of the usual size.
# Old rows go with the new ones, or the network would forget them.
_ROWS_FOR_EACH_NEW = 4


def size_network(size: CorpusSize, choices: Choices, *, fast: bool) -> list[Adjustment]:
    """Later adjustments overrule earlier ones. `choices` are the user's."""
    sets_vectors = any(name in choices for name in _VECTOR_SETTINGS)
    # As another optimiser's L2 penalty, AdamW's decay would keep the network from learning.
    has_adamw = choices.get("train.optimizer", "adamw") == "adamw"
    is_small = size.tokens < _SMALL_TOKENS
    # On a smaller corpus, wide vectors make the network overfit.
    width = 128 if size.tokens > _LARGE_TOKENS else 64
    light = {"model.light": True, "model.attention": 32, "embed.dim": width}
    adjustments = [Adjustment("a network for a blend", light)]
    if (fast or not is_small) and not sets_vectors:
        why = "the fast recipe" if fast else "a large corpus"
        adjustments.append(Adjustment(why, {"embed.vectors": "cooccurrence"}))
    else:
        passes = choose_epochs("auto", size.tokens, tokens_wanted=_WORD2VEC_TOKENS, fewest=1)
        adjustments.append(Adjustment("a network for a blend", {"embed.epochs": passes}))
    if fast or size.labels >= _LABELS_FOR_NARROW:
        why = "the fast recipe" if fast else "many labels"
        adjustments.append(Adjustment(why, {"model.hidden": 32}))
    if size.rows < _TINY_ROWS:
        # At this size, setting up bfloat16's kernels takes longer than they save.
        small = {"model.hidden": 32, "train.precision": "float32"}
        adjustments.append(Adjustment("few rows", small))
    else:
        steady = {"train.patience": 1, "train.learning_rate": 0.003}
        adjustments.append(Adjustment("enough rows for a steady loss", steady))
    if size.labels >= _MANY_LABELS:
        # Each label's own weights learn only from its rows.
        adjustments.append(Adjustment("many labels", {"train.learning_rate": 0.004}))
    if (batch := _batch_size(size)) != TrainSettings.batch_size:
        why = "many rows" if size.rows >= _MANY_ROWS else "short texts"
        adjustments.append(Adjustment(why, {"train.batch_size": batch}))
    if is_small:
        adjustments.append(_adversarial(size))
    elif size.rows >= _TINY_ROWS and has_adamw:
        scaled = {
            "train.vector_epsilon": _VECTOR_EPSILON_A_TEXT / batch,
            "train.epochs": _most_epochs(size, fast=fast),
        }
        adjustments.append(Adjustment("a large corpus", {**_REGULARISED, **scaled}))
    return adjustments


def count_epochs(settings: TrainSettings, tokens: int) -> int:
    """The most epochs of any network, where `train.epochs` is left at `auto`."""
    return choose_epochs(settings.epochs, tokens, tokens_wanted=_TOKENS_FOR_AUTO_EPOCHS, fewest=3)


def plan_update(
    settings: TrainSettings, rows: int, rows_to_learn: np.ndarray
) -> tuple[TrainSettings, np.ndarray]:
    """After a warm start, a few steps at a lower rate will do. Give the rows for them, too."""
    settings = replace(settings, learning_rate=settings.learning_rate / 2)
    if settings.epochs != "auto" and len(rows_to_learn) == rows:
        return settings, rows_to_learn
    wanted = max(_FEWEST_ROWS_IN_UPDATE, _ROWS_FOR_EACH_NEW * len(rows_to_learn))
    old_rows = np.setdiff1d(np.arange(rows), rows_to_learn)
    # The count varies the sample, so that updates do not repeat the same old rows.
    shuffled = np.random.default_rng([settings.seed, rows]).permutation(old_rows)
    chosen = np.sort(np.concatenate([rows_to_learn, shuffled])[:wanted])
    epochs = min(math.ceil(_FEWEST_ROWS_IN_UPDATE / len(chosen)), 30)
    return replace(settings, epochs=epochs), chosen


def _batch_size(size: CorpusSize) -> int:
    if size.rows >= _VERY_MANY_ROWS:
        return 128
    has_short_texts = size.rows >= _TINY_ROWS and size.tokens < _SHORT_TEXT * size.rows
    return 64 if size.rows >= _MANY_ROWS or has_short_texts else TrainSettings.batch_size


def _most_epochs(size: CorpusSize, *, fast: bool) -> int:
    epochs = choose_epochs("auto", size.tokens, tokens_wanted=_NETWORK_TOKENS, fewest=3)
    if size.labels < _MANY_LABELS:
        return min(epochs, _MOST_EPOCHS)
    return min(epochs, _MOST_FOR_MANY_IN_FAST if fast else _MOST_FOR_MANY_LABELS)


def _adversarial(size: CorpusSize) -> Adjustment:
    """It lowers the loss by 2 to 3% at twice the time, which a small corpus can afford."""
    if size.tokens < _VERY_SHORT_TEXT * size.rows:
        # The perturbation is shared among a text's words.
        return Adjustment("a small corpus of very short texts", {"train.adversarial": 0.5})
    return Adjustment("a small corpus", {"train.adversarial": 1.0})
