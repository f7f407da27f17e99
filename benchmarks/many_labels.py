"""The fast recipe beside Omikuji, on invented texts with very many tags.

The tags have Zipf frequencies. Each is hinted at by a few words that it shares with other tags.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.in_process import run_stages
from benchmarks.measuring import print_header, print_row
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import count_labels
from lgda_core.metrics import Outcomes

HINTS_A_TAG, HINTS_SHOWN, NOISE_WORDS, NOISE_IN_TEXT = 5, 2, 20_000, 30


def zipf(generator: np.random.Generator, kinds: int, draws: int) -> np.ndarray:
    shares = 1 / np.arange(1, kinds + 1)
    return generator.choice(kinds, draws, p=shares / shares.sum())


def spell(number: int) -> str:
    return "".join(chr(ord("a") + number // 26**place % 26) for place in range(4))


def write_corpus(path: Path, labels: int, rows: int) -> None:
    generator = np.random.default_rng(0)
    words = [spell(number) for number in range(NOISE_WORDS + labels)]
    hints = NOISE_WORDS + generator.integers(labels, size=(labels, HINTS_A_TAG))
    counts = generator.integers(1, 6, size=rows)
    drawn = np.split(zipf(generator, labels, counts.sum()), counts.cumsum()[:-1])
    noise = zipf(generator, NOISE_WORDS, rows * NOISE_IN_TEXT).reshape(rows, -1)
    texts, tags = [], []
    for row, (own, filler) in enumerate(zip(drawn, noise, strict=True)):
        own = np.unique([*own, row] if row < labels else own)  # So that every tag has a row.
        shown = hints[own[:, None], generator.integers(HINTS_A_TAG, size=(len(own), HINTS_SHOWN))]
        ids = generator.permutation(np.r_[shown.ravel(), filler])
        texts.append(" ".join(words[number] for number in ids))
        tags.append([f"T{tag}" for tag in own])
    splits = ["train"] * (rows - rows // 10 * 2) + ["validation", "test"] * (rows // 10)
    pq.write_table(pa.table({"text": texts, "labels": tags, "split": splits}), path)


def run_omikuji(corpus: Path, folder: Path) -> float:
    """Give the nDCG@5 of its default trees on TF-IDF of words, with one thread."""
    import omikuji
    from sklearn.feature_extraction.text import TfidfVectorizer

    train, test = (pq.read_table(corpus, filters=[("split", "=", it)]) for it in ("train", "test"))
    labels = list(count_labels(train["labels"].to_pylist() + test["labels"].to_pylist()))
    number_of = {label: str(number) for number, label in enumerate(labels)}
    tfidf = TfidfVectorizer(sublinear_tf=True).fit(train["text"].to_pylist())

    def features(rows: pa.Table) -> list[list[tuple[int, float]]]:
        matrix = tfidf.transform(rows["text"].to_pylist()).tolil()
        return [list(zip(*row, strict=True)) for row in zip(matrix.rows, matrix.data, strict=True)]

    with (file := folder / "omikuji.txt").open("w") as lines:
        print(len(train), len(tfidf.idf_), len(labels), file=lines)
        for tags, pairs in zip(train["labels"].to_pylist(), features(train), strict=True):
            values = " ".join(f"{feature}:{value:.5f}" for feature, value in pairs)
            print(",".join(number_of[tag] for tag in tags), values, file=lines)
    model = omikuji.Model.train_on_data(str(file), n_threads=1)
    best = np.array([[tag for tag, _ in model.predict(row, top_k=5)] for row in features(test)])
    truth = LabelMatrix.of(test["labels"].to_pylist(), labels)
    outcomes = Outcomes("multi", truth, truth, np.zeros(best.shape), columns=best)
    return outcomes.metrics()["ndcg_at_5"]


def run_fast_recipe(corpus: Path, folder: Path) -> float:
    return run_stages(corpus, {}, "cpu", folder, "fast").scores["metrics"]["ndcg_at_5"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=30_000)
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    print_header("Program", "nDCG@5", "Processor-seconds", "Peak MB so far")
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(corpus := Path(folder, "corpus.parquet"), options.labels, options.rows)
        for name, run in (("lgda", run_fast_recipe), ("Omikuji", run_omikuji)):
            started = time.process_time()
            score, seconds = run(corpus, Path(folder)), time.process_time() - started
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print_row(name, f"{100 * score:.1f}", f"{seconds:.0f}", f"{peak:,.0f}")


if __name__ == "__main__":
    main()
