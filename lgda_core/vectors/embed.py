"""The embed stage: the vocabulary, and a starting vector for each of its words."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from lgda_core.artifacts import Splits, Words
from lgda_core.errors import InputError
from lgda_core.progress import Progress, no_progress
from lgda_core.settings.schema import EmbedSettings
from lgda_core.stage_reports import EmbedReport
from lgda_core.text.vocabulary import FIRST_WORD, Vocabulary, commonest_words, count_words
from lgda_core.vectors.published import read_vectors
from lgda_core.vectors.word2vec import train_word2vec


def embed_words(
    splits: Splits,
    settings: EmbedSettings,
    published: Path | None,
    out: Words,
    scratch: Path,
    progress: Progress = no_progress,
) -> EmbedReport:
    """Write the vocabulary, and a vector for each token id."""
    kept, report = _choose_words(splits, settings, out)
    if published:
        vectors, found = read_vectors(published, list(kept), progress)
        token_share = np.average(found, weights=list(kept.values()))
        report["coverage"] = {"words": float(found.mean()), "tokens": float(token_share)}
    elif settings.vectors == "cooccurrence":
        # SciPy is slow to import.
        from lgda_core.vectors.cooccurrence import factorise_cooccurrences

        vectors = factorise_cooccurrences(splits.tokens("train"), kept, settings.dim, progress)
    else:
        vectors = train_word2vec(splits.tokens("train"), kept, settings, scratch, progress)

    # Padding and the unknown word start at the mean of the other vectors.
    middle = np.tile(vectors.mean(axis=0), (FIRST_WORD, 1))
    out.vectors.write_bytes(save({"vectors": np.concatenate([middle, vectors])}))
    return report


def list_words(splits: Splits, settings: EmbedSettings, out: Words) -> EmbedReport:
    """Write the vocabulary alone, for a model that needs no word vectors."""
    return _choose_words(splits, settings, out)[1]


def _choose_words(
    splits: Splits, settings: EmbedSettings, out: Words
) -> tuple[dict[str, int], EmbedReport]:
    counts = count_words(splits.tokens("train"))
    if not counts:
        raise InputError("The training texts hold no words.")
    warnings = []
    kept = commonest_words(counts, settings.vocabulary, settings.min_count)
    if sum(kept.values()) < counts.total() / 2 and len(kept) < settings.vocabulary:
        kept = commonest_words(counts, settings.vocabulary, min_count=1)
        warnings.append(
            f"Most training words occur fewer than {settings.min_count} times (embed.min_count), "
            "so every word is kept."
        )
    Vocabulary(list(kept)).save(out.vocabulary)
    return kept, {"words": len(kept), "warnings": warnings}
