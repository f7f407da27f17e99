"""The fast recipe beside its peers, on texts with very many tags.

Without a corpus, the texts are invented: their tags have Zipf frequencies, and each tag is hinted
at by a few words that it shares with others. Each program runs in a process of its own, and its
time includes reading, making features and scoring the test rows. Set OMP_NUM_THREADS=1 to compare
them on one core.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import linalg, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import normalize

from benchmarks.in_process import run_stages
from benchmarks.measuring import print_header, print_row
from lgda_core.label_matrix import LabelMatrix
from lgda_core.labels import count_labels
from lgda_core.metrics import Outcomes
from lgda_core.vectors.label_graph import label_matrix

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


@dataclass(frozen=True)
class Problem:
    train: sparse.csr_array
    truth: sparse.csr_array  # (training rows, labels)
    test: sparse.csr_array


def rank_by_omikuji(problem: Problem) -> np.ndarray:
    """Its default trees, with one thread."""
    import omikuji

    def entries(matrix: sparse.csr_array, row: int) -> list[tuple[int, float]]:
        own = slice(*matrix.indptr[row : row + 2])
        return sorted(zip(matrix.indices[own].tolist(), matrix.data[own].tolist(), strict=True))

    with tempfile.NamedTemporaryFile("w") as file:
        print(*problem.train.shape, problem.truth.shape[1], file=file)
        for row in range(problem.train.shape[0]):
            tags = ",".join(str(tag) for tag, _ in entries(problem.truth, row))
            values = (f"{feature}:{value:.5f}" for feature, value in entries(problem.train, row))
            print(tags, *values, file=file)
        file.flush()
        model = omikuji.Model.train_on_data(file.name, n_threads=1)
    rows = (entries(problem.test, row) for row in range(problem.test.shape[0]))
    return np.array([[tag for tag, _ in model.predict(row, top_k=5)] for row in rows])


def rank_by_ridge(problem: Problem) -> np.ndarray:
    """All the tags in one dual solve, whose time grows with the cube of the rows."""
    rows, transposed = problem.train.shape[0], problem.train.T.tocsr()
    kernel = np.eye(rows, dtype=np.float32)
    for start in range(0, rows, 1_000):
        block = slice(start, start + 1_000)
        kernel[block] += (problem.train[block] @ transposed).toarray()
    # The kernel is symmetric, and LAPACK takes its transpose without a copy.
    factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    by_row = linalg.cho_solve(factor, (problem.test @ transposed).toarray().T, check_finite=False)
    return np.argsort(-(by_row.T @ problem.truth), axis=1)[:, :5]


def run_peer(rank: Callable[[Problem], np.ndarray], corpus: Path, with_characters: bool) -> float:
    """Give the nDCG@5 on TF-IDF of words and, if asked, of character 4-grams."""
    train, test = (
        pq.read_table(corpus, filters=[("split", "=", split)]).to_pydict()
        for split in ("train", "test")
    )
    tfidf = partial(TfidfVectorizer, sublinear_tf=True, dtype=np.float32)
    kinds = [("words", tfidf())]
    if with_characters:
        kinds.append(("characters", tfidf(analyzer="char_wb", ngram_range=(4, 4), min_df=2)))
    features = FeatureUnion(kinds, transformer_weights={kinds[-1][0]: 2})
    labels = list(count_labels(train["labels"] + test["labels"]))
    problem = Problem(
        train=sparse.csr_array(normalize(features.fit_transform(train["text"]))),
        truth=label_matrix(train["labels"], labels),
        test=sparse.csr_array(normalize(features.transform(test["text"]))),
    )
    best, truth = rank(problem), LabelMatrix.of(test["labels"], labels)
    outcomes = Outcomes("multi", truth, truth, np.zeros(best.shape), columns=best)
    return outcomes.metrics()["ndcg_at_5"]


def run_fast_recipe(corpus: Path, label_list: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        trained = run_stages(corpus, {"read.label_list": label_list}, "cpu", Path(folder), "fast")
    return trained.scores["metrics"]["ndcg_at_5"]


def measure(run: Callable[[], float]) -> list[str]:
    started = time.process_time()
    score, seconds = run(), time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return [f"{100 * score:.1f}", f"{seconds:.1f}", f"{megabytes:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="A Parquet file: text, labels and split.")
    parser.add_argument("--label-list", default="")
    parser.add_argument("--labels", type=int, default=30_000)
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus, is_real = options.corpus or Path(folder, "corpus.parquet"), bool(options.corpus)
        runs = {"lgda": partial(run_fast_recipe, corpus, options.label_list)}
        if is_real:
            runs["Ridge"] = partial(run_peer, rank_by_ridge, corpus, with_characters=True)
        else:
            write_corpus(corpus, options.labels, options.rows)
        runs["Omikuji"] = partial(run_peer, rank_by_omikuji, corpus, with_characters=is_real)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            results = list(pool.map(measure, runs.values()))
    print_header("Program", "nDCG@5", "Processor-seconds", "Peak MB")  # Below Omikuji's own log.
    for name, cells in zip(runs, results, strict=True):
        print_row(name, *cells)


if __name__ == "__main__":
    main()
