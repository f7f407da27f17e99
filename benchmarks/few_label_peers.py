"""The peers on the cases of benchmarks.few_labels. None uses validation rows or unlabelled texts.

`tfidf` reads words and characters, and `e5` and `minilm` are frozen encoders in 8 bits. All three
are under a balanced logistic regression. With no rows, an encoder takes the nearest name. `setfit`
tunes MiniLM. The seconds include answering the test rows.
"""

import json
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from benchmarks.few_label_data import Corpus, parse_case
from benchmarks.measuring import corpora_parser, print_header, print_row
from lgda_core.settings.schema import EncoderSettings
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.vectors.encoders import E5, MINILM, locate_encoder
from lgda_core.vectors.kept_states import keeping_states

C_FOR_ENCODERS = 0.003  # For standardised vectors.


def logistic(c: float = 30) -> LogisticRegression:
    return LogisticRegression(C=c, class_weight="balanced", max_iter=500)


@cache
def open_encoder(name: str) -> OpenedEncoder:
    with tempfile.TemporaryDirectory() as scratch:
        cpu = torch.device("cpu")
        return OpenedEncoder(locate_encoder(name), EncoderSettings(), cpu, Path(scratch))


def tfidf(corpus: Corpus, texts: list[str], labels: list[str], test: list[str]) -> list[str]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, characters), logistic()).fit(texts, labels).predict(test)


def frozen(
    name: str, corpus: Corpus, texts: list[str], labels: list[str], test: list[str]
) -> list[str]:
    embed = open_encoder(name).frozen_vectors
    if texts:
        model = make_pipeline(StandardScaler(), logistic(C_FOR_ENCODERS))
        return model.fit(embed(texts).numpy(), labels).predict(embed(test).numpy())
    names = list(corpus.descriptions)
    cosines = embed(test) @ embed([name.replace("_", " ") for name in names]).T
    return [names[column] for column in cosines.argmax(dim=1)]


def setfit(corpus: Corpus, texts: list[str], labels: list[str], test: list[str]) -> list[str]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MINILM.name, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
        arguments = TrainingArguments(folder, num_iterations=20, batch_size=16, **quiet)
        rows = Dataset.from_dict({"text": texts, "label": labels})
        Trainer(model, arguments, train_dataset=rows).train()
    return model.predict(test)


PEERS = {
    "tfidf": tfidf,
    "e5": partial(frozen, E5.name),
    "minilm": partial(frozen, MINILM.name),
    "setfit": setfit,
}


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--out", type=Path, help="A file to append each result to, as JSON.")
    parser.add_argument("--states", type=Path, help="A folder in which to keep encoded texts.")
    options = parser.parse_args()
    print_header("Case", "Test", "Processor seconds")
    for case in options.cases:
        name, size, _, seed = parse_case(case)
        corpus = Corpus(options.corpora / f"{name}.parquet")
        rows, test = corpus.draw(size, seed), [row["text"] for row in corpus.rows("test")]
        texts, labels = [row["text"] for row in rows], [row["tags"][0] for row in rows]
        started = time.process_time()
        with keeping_states(options.states):
            predictions = PEERS[options.peer](corpus, texts, labels, test)
        seconds = time.process_time() - started
        score = corpus.score(list(map(str, predictions)))
        print_row(case, f"{100 * score:.1f}", f"{seconds:.0f}")
        if options.out:
            with options.out.open("a") as file:
                print(json.dumps({"peer": options.peer, "case": case, "score": score}), file=file)


if __name__ == "__main__":
    main()
