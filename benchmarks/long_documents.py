"""Accuracy on short texts that stand at the start, the middle or the end of 5,000 unrelated words.

The short texts have one label each, and the words around them come from a corpus of documents.
One model is trained on such padded texts, and another on the short texts as they are.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.in_process import run_stages
from benchmarks.measuring import print_header, print_row
from lgda_core.prediction.classifier import Predictor

PADDING_WORDS = 5_000
PLACES = {"start": 0, "middle": PADDING_WORDS // 2, "end": PADDING_WORDS}


def pad(texts: pl.Series, words: list[str], places: list[int], seed: int) -> list[str]:
    """Set each text among consecutive words, at each of the places in turn."""
    firsts = np.random.default_rng(seed).integers(len(words) - PADDING_WORDS, size=len(texts))
    padded = []
    for row, (text, first) in enumerate(zip(texts, firsts, strict=True)):
        around = words[first : first + PADDING_WORDS]
        around.insert(places[row % len(places)], text)
        padded.append(" ".join(around))
    return padded


def sample(rows: pl.DataFrame, split: str, count: int) -> pl.DataFrame:
    return rows.filter(split=split).sample(fraction=1, shuffle=True, seed=0).head(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("short", type=Path, help="A Parquet file: text, label and split.")
    parser.add_argument("documents", type=Path, help="A Parquet file: text and split.")
    parser.add_argument("--rows", type=int, default=1_200, help="How many train.")
    parser.add_argument("--test-rows", type=int, default=500)
    options = parser.parse_args()

    short, documents = pl.read_parquet(options.short), pl.read_parquet(options.documents)
    # No document that pads a test text is seen in training.
    seen = " ".join(documents.filter(pl.col("split") != "test")["text"]).split()
    unseen = " ".join(documents.filter(split="test")["text"]).split()
    sizes = {"train": options.rows, "validation": options.rows // 6, "test": 30}
    plain = pl.concat(sample(short, split, count) for split, count in sizes.items())
    padded = plain.with_columns(text=pl.Series(pad(plain["text"], seen, [*PLACES.values()], 0)))
    test = sample(short, "test", options.test_rows)
    asked = {name: pad(test["text"], unseen, [place], 1) for name, place in PLACES.items()}
    asked["alone"] = test["text"].to_list()

    print_header("Trained on", *asked, "Processor-seconds to train")
    for name, rows in (("padded texts", padded), ("short texts", plain)):
        with tempfile.TemporaryDirectory() as folder:
            rows.write_parquet(corpus := Path(folder, "corpus.parquet"))
            trained = run_stages(corpus, {}, "cpu", Path(folder), "fast")
            model = Predictor(trained.model.model, "cpu")
        shares = ((test["label"] == pl.Series(model.predict(it))).mean() for it in asked.values())
        print_row(name, *(f"{it:.1%}" for it in shares), f"{trained.processor_seconds:.0f}")


if __name__ == "__main__":
    main()
