"""How `auto` adapts its network's settings to the size of the training data."""

from dataclasses import dataclass

from lgda_core.settings.schema import Choices, choose_epochs

_TINY_ROWS, _MANY_ROWS = 2_000, 20_000
_VERY_SHORT_TEXT, _SHORT_TEXT = 20, 30
_SMALL_TOKENS = 800_000
_MANY_LABELS = 20
# word2vec reads about this many tokens. A corpus that would get few passes does better without it.
_WORD2VEC_TOKENS, _FEWEST_PASSES = 5_000_000, 3
# The attention's cost grows with the labels times the width.
_LABELS_FOR_NARROW = 40
LIGHT: dict[str, object] = {"model.light": True, "model.attention": 32}


@dataclass(frozen=True)
class CorpusSize:
    rows: int
    tokens: int
    labels: int


@dataclass(frozen=True)
class Adjustment:
    why: str
    settings: Choices


def size_network(size: CorpusSize, *, fast: bool, sets_vectors: bool) -> list[Adjustment]:
    """Later adjustments overrule earlier ones. `sets_vectors` says that the user chose them."""
    passes = choose_epochs("auto", size.tokens, tokens_wanted=_WORD2VEC_TOKENS, fewest=1)
    is_large = passes < _FEWEST_PASSES
    # On a smaller corpus, wide vectors make the network overfit.
    width = {"embed.dim": 128 if is_large else 64}
    adjustments = [Adjustment("a network for a blend", LIGHT | width)]
    if (fast or is_large) and not sets_vectors:
        why = "the fast recipe" if fast else "many words in all"
        adjustments.append(Adjustment(why, {"embed.vectors": "cooccurrence"}))
    else:
        adjustments.append(Adjustment("a network for a blend", {"embed.epochs": passes}))
    if fast or size.labels >= _LABELS_FOR_NARROW:
        why = "the fast recipe" if fast else "many labels"
        adjustments.append(Adjustment(why, {"model.hidden": 32}))
    if size.rows >= _TINY_ROWS:
        steady = {"train.patience": 1, "train.learning_rate": 0.003}
        adjustments.append(Adjustment("enough rows for a steady loss", steady))
    if size.rows < _TINY_ROWS:
        # At this size, setting up bfloat16's kernels takes longer than they save.
        small = {"model.hidden": 32, "train.precision": "float32"}
        adjustments.append(Adjustment("few rows", small))
    elif size.rows >= _MANY_ROWS or size.tokens < _SHORT_TEXT * size.rows:
        why = "many rows" if size.rows >= _MANY_ROWS else "short texts"
        adjustments.append(Adjustment(why, {"train.batch_size": 64}))
    if size.tokens < _SMALL_TOKENS:
        # It lowers the loss by 2 to 3% at twice the time, which a small corpus can afford.
        adjustments.append(Adjustment("few words in all", {"train.adversarial": 1.0}))
        if size.tokens < _VERY_SHORT_TEXT * size.rows:
            # The perturbation is shared among a text's words.
            adjustments.append(
                Adjustment("few words in all, in very short texts", {"train.adversarial": 0.5})
            )
    if size.labels >= _MANY_LABELS:
        # Each label's own weights learn only from its rows.
        adjustments.append(Adjustment("many labels", {"train.learning_rate": 0.004}))
    return adjustments
