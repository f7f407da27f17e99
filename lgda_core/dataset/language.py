"""Tells English data from other, which decides the default sentence encoder."""

from pathlib import Path

import numpy as np

from lgda_core.parquet import count_rows, read_texts

_TEXTS_SAMPLED, _CHARACTERS_READ = 200, 300
# A few words say too little of their language, so short texts are joined up to this length.
_PASSAGE = 60
_LEAST_SHARE = 0.8


def is_english(texts: Path) -> bool:
    rows = np.unique(np.linspace(0, count_rows(texts) - 1, _TEXTS_SAMPLED).astype(int))
    return are_english(read_texts(texts, rows))


def are_english(sample: list[str]) -> bool:
    import py3langid  # Slow to load.

    passages = [""]
    for text in sample[:_TEXTS_SAMPLED]:
        if len(passages[-1]) >= _PASSAGE:
            passages.append("")
        passages[-1] += f"{text[:_CHARACTERS_READ]} "
    languages = [py3langid.classify(passage)[0] for passage in passages]
    # Terse English, as in financial news, is often taken for Nigerian Pidgin.
    english = languages.count("en") + languages.count("pcm")
    return english >= _LEAST_SHARE * len(languages)
