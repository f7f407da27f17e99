"""The strongest simple peer: logistic regressions on frozen e5 and on TF-IDF, blended.

The validation rows choose each C and the blend's weight by log loss, and then a shift by the
labels' shares by macro-F1. It is for corpora with one label a text.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.preprocessing import StandardScaler

from benchmarks.few_label_peers import open_encoder
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.vectors.encoders import E5
from lgda_core.vectors.kept_states import keeping_states

SPLITS = ("train", "validation", "test")
C_FOR_E5, C_FOR_TFIDF = (0.001, 0.003, 0.01, 0.03), (1, 3, 10, 30)
WEIGHTS, SHIFTS = np.linspace(0, 1.2, 13), np.linspace(0, 1, 11)


def held_out_logits(features: list, truth: list[np.ndarray], costs: tuple) -> list[np.ndarray]:
    """Both lists have an entry for each split. Give the validation and the test rows' logits."""
    models = [LogisticRegression(C=c, max_iter=300).fit(features[0], truth[0]) for c in costs]
    best = min(models, key=lambda model: log_loss(truth[1], model.predict_proba(features[1])))
    return [best.predict_log_proba(rows) for rows in features[1:]]


def measure(path: Path) -> tuple[float, float]:
    """Give the test rows' macro-F1 and the validation rows' log loss."""
    corpus = pl.read_parquet(path).with_columns(pl.col("label").rank("dense") - 1)
    splits = [corpus.filter(split=name) for name in SPLITS]
    texts = [rows["text"].to_list() for rows in splits]
    truth = [rows["label"].to_numpy().astype(int) for rows in splits]

    vectors = [open_encoder(E5.name).frozen_vectors(rows).numpy() for rows in texts]
    scaler = StandardScaler().fit(vectors[0])
    tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(texts[0])
    of_e5 = held_out_logits(list(map(scaler.transform, vectors)), truth, C_FOR_E5)
    of_words = held_out_logits(list(map(tfidf.transform, texts)), truth, C_FOR_TFIDF)

    blends = [
        [first * ours + second * theirs for ours, theirs in zip(of_e5, of_words, strict=True)]
        for first in WEIGHTS
        for second in WEIGHTS
    ]
    losses = [log_loss(truth[1], softmax(validation, axis=1)) for validation, _ in blends]
    validation, test = blends[np.argmin(losses)]
    log_shares = np.log(np.bincount(truth[0]) / len(truth[0]))

    def score(logits: np.ndarray, labels: np.ndarray, shift: float) -> float:
        return f1_score(labels, (logits - shift * log_shares).argmax(axis=1), average="macro")

    shift = max(SHIFTS, key=lambda shift: score(validation, truth[1], shift))
    return score(test, truth[2], shift), min(losses)


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("names", nargs="+", help="Corpora to run.")
    parser.add_argument("--states", type=Path, help="A folder in which to keep encoded texts.")
    options = parser.parse_args()
    print_header("Corpus", "Macro-F1", "Validation log loss")
    with keeping_states(options.states):
        for name in options.names:
            score, loss = measure(options.corpora / f"{name}.parquet")
            print_row(name, f"{100 * score:.1f}", f"{loss:.3f}")


if __name__ == "__main__":
    main()
