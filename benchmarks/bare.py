"""A corpus made ready for training with only torch, numpy, pyarrow and safetensors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.numpy import save_file

from lgda_core.artifacts import Dataset, Descriptions, Splits, Tokens, TrainedMember, Words
from lgda_core.descriptions.table import write_descriptions
from lgda_core.labels import count_labels
from lgda_core.machine import usable_cores
from lgda_core.models.hardware import keep_freed_memory, limit_kernel_caches
from lgda_core.models.names import AUTO
from lgda_core.plan.recipes import RECIPES
from lgda_core.settings.schema import Choices, Recipe, Settings, Task
from lgda_core.text.filter import filter_rows
from lgda_core.text.tokenize import tokenize_texts
from lgda_core.text.treebank import TreebankTokenizer
from lgda_core.text.vocabulary import Vocabulary, commonest_words, count_words
from lgda_core.training.data import TrainingData
from lgda_core.training.job import FitJob
from lgda_core.training.loop.trainer import Trainer
from lgda_core.training.members.network import prepare_network


def recipe_settings(recipe: Recipe, task: Task, changes: Choices | None = None) -> Settings:
    settings = Settings()
    chosen = {**RECIPES[recipe, task], "model.name": AUTO[task], **(changes or {})}
    for full_name, value in chosen.items():
        section, name = full_name.split(".")
        changed = replace(getattr(settings, section), **{name: value})
        settings = replace(settings, **{section: changed})
    return settings


def prepare(corpus: Path, settings: Settings, folder: Path) -> TrainingData:
    """Vectors are random and descriptions arbitrary, which changes the score but not the speed."""
    dataset, tokens, splits = _read(corpus, folder), Tokens(folder), Splits(folder)
    words, descriptions, tokenizer = Words(folder), Descriptions(folder), TreebankTokenizer()
    tokenize_texts(dataset, tokenizer, tokens)
    filter_rows(dataset, tokens, settings.filter, splits)
    counts = count_words(splits.tokens("train"))
    kept = list(commonest_words(counts, settings.embed.vocabulary, settings.embed.min_count))
    Vocabulary(kept).save(words.vocabulary)

    data = TrainingData(dataset, splits, words, descriptions, tokenizer, settings)
    vectors = np.random.default_rng(0).normal(0, 0.3, (len(data.vocabulary), settings.embed.dim))
    save_file({"vectors": vectors.astype(np.float32)}, words.vectors)
    arbitrary = {
        label: [(word, None) for word in kept[index : index + settings.describe.k]]
        for index, label in enumerate(data.label_counts)
    }
    write_descriptions(arbitrary, descriptions.table)
    return data


def learn_words(data: TrainingData, *, word2vec: bool) -> None:
    """Put mined descriptions in place of `prepare`'s. They need SciPy, and word2vec gensim."""
    from lgda_core.descriptions.describe import describe_labels
    from lgda_core.vectors.embed import embed_words

    if word2vec:
        embed = replace(data.settings.embed, workers=usable_cores())
        embed_words(data.splits, embed, None, data.words, data.words.folder)
    inputs = data.dataset, data.splits, data.words, data.tokenizer
    describe_labels(*inputs, {}, data.settings.describe, data.descriptions)


def network_trainer(data: TrainingData, device: torch.device, scratch: Path) -> Trainer:
    keep_freed_memory()
    limit_kernel_caches()
    torch.manual_seed(data.settings.train.seed)
    return prepare_network(FitJob(data, device, TrainedMember(scratch), scratch))


def _read(corpus: Path, folder: Path) -> Dataset:
    table = pq.read_table(corpus)
    is_multi = "labels" in table.column_names
    labels = table["labels"] if is_multi else [[str(each)] for each in table["label"].to_pylist()]
    task, counts = "multi" if is_multi else "single", count_labels(pa.array(labels).to_pylist())
    dataset = Dataset(folder, report={"task": task, "labels": counts})
    pq.write_table(table.select(["text"]), dataset.texts)
    pq.write_table(table.select(["split"]), dataset.given_splits)
    pq.write_table(pa.table({"labels": labels}), dataset.labels)
    return dataset
