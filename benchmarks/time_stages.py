"""Time each stage before training once, and print JSON: python -m benchmarks.time_stages FILE DIR.

The vectors come from a file, as word2vec would hide all the rest.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from benchmarks.bare import network_trainer
from lgda_core.artifacts import Dataset, Descriptions, Splits, Tokens, Words
from lgda_core.dataset.read import read_dataset
from lgda_core.descriptions.describe import describe_labels
from lgda_core.plan.resolve import resolve
from lgda_core.text.filter import filter_rows
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.training.data import TrainingData
from lgda_core.training.loop.batches import plan_epoch
from lgda_core.vectors.embed import embed_words


def time_stages(corpus: Path, folder: Path) -> dict[str, float]:

    seconds = {}

    @contextmanager
    def timing(stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[stage] = time.perf_counter() - started

    settings, tokenizer = resolve("default", {}, "single"), TreebankTokenizer()
    dataset, tokens, splits = Dataset(folder), Tokens(folder), Splits(folder)
    words, descriptions, vectors = Words(folder), Descriptions(folder), folder / "vectors.txt"
    vectors.write_text("".join(f"{word}{' 0.1' * 128}\n" for word in ("the", "a", ".")))
    with timing("read"):
        dataset = Dataset(folder, report=read_dataset(corpus, settings.read, dataset))
    with timing("tokenize"):
        tokenize_texts(dataset, tokenizer, tokens)
    with timing("filter"):
        filter_rows(dataset, tokens, settings.filter, splits)
    with timing("embed"):
        embed_words(splits, settings.embed, vectors, words, folder)
    with timing("describe"):
        describe_labels(dataset, splits, words, tokenizer, {}, settings.describe, descriptions)
    with timing("start training"):
        data = TrainingData(dataset, splits, words, descriptions, tokenizer, settings)
        trainer = network_trainer(data, torch.device("cpu"), folder)
        trainer.take_steps(plan_epoch(trainer.texts.lengths, 32, seed=0, epoch=0)[:20])
    return seconds


if __name__ == "__main__":
    print(json.dumps(time_stages(Path(sys.argv[1]), Path(sys.argv[2]))))
