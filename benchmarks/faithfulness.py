"""Each method of explaining, judged by deleting the five words that it names.

The cost is the fall in the probability of the predicted label, or of the likeliest tag.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import lgda
from benchmarks.measuring import corpora_parser, print_header, print_row
from benchmarks.runs import lgda_run
from lgda_core.errors import InputError
from lgda_core.prediction.classifier import Predictor
from lgda_core.prediction.explaining.shading import Word
from lgda_core.settings.schema import EXPLAIN_METHODS

DELETED, RANDOM_DRAWS = 5, 10


def without(text: str, words: list[Word]) -> str:
    for word in sorted(words, key=lambda word: -word["start"]):
        text = f"{text[: word['start']]} {text[word['end'] :]}"
    return text


def measure(model: Predictor, texts: list[str], method: str) -> list[str]:
    generator, named, by_chance, seconds = np.random.default_rng(0), [], [], []
    for text in texts:
        started = time.perf_counter()
        subject = model.explain(text, method=method)["labels"][0]
        seconds.append(time.perf_counter() - started)
        words = sorted(subject["words"], key=lambda word: -word["weight"])
        in_order = subject["words"]
        draws = (generator.permutation(len(words))[:DELETED] for _ in range(RANDOM_DRAWS))
        deletions = [words[:DELETED], *([in_order[at] for at in draw] for draw in draws)]
        after = model.predict_proba([without(text, each) for each in deletions])
        falls = subject["probability"] - after[:, model.labels.index(subject["label"])]
        named.append(falls[0])
        by_chance.append(falls[1:].mean())
    cost, chance = statistics.mean(named), statistics.mean(by_chance)
    milliseconds = [f"{1000 * each:.0f}" for each in np.quantile(seconds, [0.5, 0.95])]
    return [f"{cost:.3f}", f"{chance:.3f}", f"{cost / chance:.1f}", *milliseconds]


def main() -> None:
    parser = corpora_parser(__doc__)
    parser.add_argument("--only", nargs="+", required=True, metavar="NAME", help="Corpora to run.")
    parser.add_argument("--workspace", help="Keep the runs here, and use those that it has.")
    parser.add_argument("--split", default="test", help="Choose a method on `validation`.")
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument(
        "--methods", nargs="+", choices=EXPLAIN_METHODS, default=EXPLAIN_METHODS[1:]
    )
    options, flags = parser.parse_known_args()
    print_header("Corpus", "Method", "Named", "Random", "Ratio", "Median ms", "95th percentile")
    for name in options.only:
        corpus = options.corpora / f"{name}.parquet"
        with tempfile.TemporaryDirectory() as folder:
            facts, _ = lgda_run(corpus, options.workspace or Path(folder, "workspace"), *flags)
            model = lgda.load(facts["model"])
        rows = pl.read_parquet(corpus).filter(split=options.split)
        texts = rows["text"].sample(options.texts, seed=0).to_list()
        for method in options.methods:
            try:
                print_row(name, method, *measure(model, texts, method))
            except InputError as error:
                print_row(name, method, error)


if __name__ == "__main__":
    main()
