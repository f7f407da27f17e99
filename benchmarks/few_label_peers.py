"""The peers on the cases of benchmarks.few_labels. None uses validation rows or unlabelled texts.

`tfidf` reads words and characters, and `frozen` is all-MiniLM-L6-v2; both are under a balanced
logistic regression. With no rows, `frozen` takes the nearest name. `setfit` tunes the same encoder.
The seconds include answering the test rows.
"""

import json
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from datasets import Dataset
from sentence_transformers import SentenceTransformer
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from benchmarks.few_label_data import Corpus, parse_case
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.vectors.encoders import MINILM


def logistic() -> LogisticRegression:
    return LogisticRegression(C=30, class_weight="balanced", max_iter=500)


@cache
def embed(texts: tuple[str, ...], encoder: str = MINILM.name) -> np.ndarray:
    return SentenceTransformer(encoder, device="cpu").encode(list(texts))


def tfidf(corpus: Corpus, texts: list[str], labels: list[str], test: list[str]) -> list[str]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, characters), logistic()).fit(texts, labels).predict(test)


def frozen(corpus: Corpus, texts: list[str], labels: list[str], test: list[str]) -> list[str]:
    if texts:
        return logistic().fit(embed(tuple(texts)), labels).predict(embed(tuple(test)))
    names = list(corpus.descriptions)
    cosines = embed(tuple(test)) @ embed(tuple(name.replace("_", " ") for name in names)).T
    return [names[column] for column in cosines.argmax(axis=1)]


def setfit(corpus: Corpus, texts: list[str], labels: list[str], test: list[str]) -> list[str]:
    model = SetFitModel.from_pretrained(MINILM.name, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
        arguments = TrainingArguments(folder, num_iterations=20, batch_size=16, **quiet)
        rows = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model, arguments, train_dataset=rows).train()
    return model.predict(test)


PEERS = {peer.__name__: peer for peer in (tfidf, frozen, setfit)}


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--out", type=Path, help="A file to append each result to, as JSON.")
    options = parser.parse_args()
    print_header("Case", "Test", "Processor seconds")
    for case in options.cases:
        name, size, _, seed = parse_case(case)
        corpus = Corpus(options.corpora / f"{name}.parquet")
        rows, test = corpus.draw(size, seed), [row["text"] for row in corpus.rows("test")]
        texts, labels = [row["text"] for row in rows], [row["tags"][0] for row in rows]
        started = time.process_time()
        predictions = PEERS[options.peer](corpus, texts, labels, test)
        seconds = time.process_time() - started
        score = corpus.score(list(map(str, predictions)))
        print_row(case, f"{100 * score:.1f}", f"{seconds:.0f}")
        if options.out:
            with options.out.open("a") as file:
                print(json.dumps({"peer": options.peer, "case": case, "score": score}), file=file)


if __name__ == "__main__":
    main()
