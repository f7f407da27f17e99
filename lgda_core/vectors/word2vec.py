"""Skip-gram word2vec through gensim."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from lgda_core.parquet import column_batches
from lgda_core.progress import Progress
from lgda_core.settings.schema import EmbedSettings

# Not the run's seed, so that runs which differ in seed share this stage.
_SEED = 1
# gensim trains on 10,000 tokens at a time, and loses what a long line holds beyond them.
_TOKENS_IN_LINE = 1_000


def train_word2vec(
    tokens: Path, counts: dict[str, int], settings: EmbedSettings, scratch: Path, progress: Progress
) -> np.ndarray:
    """Give a vector for each word of `counts`, in its order."""
    # gensim takes a second to import, which a cached run should not pay.
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    epochs = settings.count_epochs(sum(counts.values()))
    finished_epochs = iter(range(1, epochs + 1))

    class Watcher(CallbackAny2Vec):
        def on_epoch_end(self, model: Word2Vec) -> None:
            progress(next(finished_epochs), epochs, "word2vec")

    model = Word2Vec(
        vector_size=settings.dim, sg=1, min_count=1, seed=_SEED, workers=settings.workers
    )
    model.build_vocab_from_freq(counts)
    progress(0, epochs, "word2vec")
    # gensim reads a plain file in C++, which is quicker than any iterator of ours.
    corpus = scratch / "corpus.txt"
    token_count = _write_corpus(tokens, corpus)
    model.train(
        corpus_file=str(corpus), total_words=token_count, epochs=epochs, callbacks=[Watcher()]
    )
    return model.wv[list(counts)]


def _write_corpus(tokens: Path, corpus: Path) -> int:
    token_count = 0
    with corpus.open("w", encoding="utf-8") as file:
        for batch in column_batches(tokens, "tokens"):
            longest = pc.max(pc.list_value_length(batch)).as_py()
            for start in range(0, longest, _TOKENS_IN_LINE):
                slices = pc.list_slice(batch, start, start + _TOKENS_IN_LINE)
                lines = pc.binary_join(slices, " ").to_pylist()
                file.writelines(f"{line}\n" for line in lines if line)
            token_count += len(batch.flatten())
    return token_count
