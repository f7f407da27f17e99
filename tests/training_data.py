"""Inputs for the train stage, made with no more libraries than training itself needs."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from safetensors.numpy import save_file

from lgda_core.artifacts import Dataset, Descriptions, Splits, TrainedMember, TrainedModel, Words
from lgda_core.dataset.splits import SPLITS, text_digest
from lgda_core.descriptions.table import write_descriptions
from lgda_core.labels import count_labels
from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.networks.build import build_network
from lgda_core.models.presets import PRESETS
from lgda_core.progress import no_progress
from lgda_core.selection.assemble import assemble_model
from lgda_core.settings.schema import Settings
from lgda_core.text.tokenizer import open_tokenizer
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.training.data import TrainingData
from lgda_core.training.job import FitJob
from lgda_core.training.loop.batches import Targets
from lgda_core.training.loop.step import Step
from lgda_core.training.members.table import members_of
from tests.corpus import MARKS, QUICK, TAG_MARKS, planted_rows, summarise, tagged_rows


def quick_settings(model, changes=None):
    settings, own = Settings(), PRESETS[model].settings if model in PRESETS else {}
    for full_name, value in {**own, **QUICK, "model.name": model, **(changes or {})}.items():
        section, name = full_name.split(".")
        changed = replace(getattr(settings, section), **{name: value})
        settings = replace(settings, **{section: changed})
    return settings


def rows_for(model, count, seed=0):
    is_multi = model in PRESETS and PRESETS[model].task == "multi"
    return (tagged_rows if is_multi else planted_rows)(count, seed)


def write_texts(folder, texts, labels=None):
    """A Dataset of these texts."""
    dataset = Dataset(folder)
    pq.write_table(pa.table({"text": texts}), dataset.texts)
    if labels:
        pq.write_table(pa.table({"labels": labels}), dataset.labels)
    return dataset


def write_splits(folder, texts, placements=None):
    """The Splits of texts whose tokens are their words. By default all are for training."""
    splits, placements = Splits(folder), placements or ["train"] * len(texts)
    pq.write_table(pa.table({"fate": placements}), splits.placements)
    pq.write_table(pa.table({"digest": list(map(text_digest, texts))}), splits.text_digests)
    pq.write_table(pa.table({"key": list(map(text_digest, texts))}), splits.keys)
    for name in SPLITS:
        own = [text.split() for text, place in zip(texts, placements, strict=True) if place == name]
        pq.write_table(
            pa.table({"tokens": pa.array(own, pa.list_(pa.string()))}), splits.tokens(name)
        )
    return replace(splits, report={"rows": {name: placements.count(name) for name in SPLITS}})


def make_training_data(folder, model, changes=None, rows=None):
    folder.mkdir(parents=True, exist_ok=True)
    rows, settings = rows or rows_for(model, 240), quick_settings(model, changes)
    texts = [row["text"] for row in rows]
    labels = [row["tags"] if "tags" in row else [row["label"]] for row in rows]
    task = "multi" if "tags" in rows[0] else "single"
    report = {"task": task, "labels": count_labels(labels), "text_columns": ["text"]}
    dataset = replace(write_texts(folder, texts, labels), report=report)
    pq.write_table(pa.table({"text": list(map(summarise, rows))}), dataset.summaries)
    splits = write_splits(folder, texts, [row["split"] for row in rows])

    words, descriptions = Words(folder), Descriptions(folder)
    vocabulary = Vocabulary(sorted({word for text in texts for word in text.split()}))
    vocabulary.save(words.vocabulary)
    vectors = np.random.default_rng(0).normal(0, 0.3, (len(vocabulary), 16)).astype(np.float32)
    save_file({"vectors": vectors}, words.vectors)
    marks = (MARKS | TAG_MARKS).items()
    write_descriptions(
        {label: [(w, None) for w in own] for label, own in marks}, descriptions.table
    )
    tokenizer = open_tokenizer(settings.tokenize)
    encoders = {
        "the encoder": [Path(settings.encoder.name)],
        "the sentence encoder": [Path(settings.auto.sentence_encoder)],
    }
    return TrainingData(dataset, splits, words, descriptions, tokenizer, settings, encoders)


def make_job(folder, name, data, device, progress=no_progress):
    out, scratch = folder / "members" / name, folder / "scratch" / name
    for needed in (out, scratch):
        needed.mkdir(parents=True, exist_ok=True)
    return FitJob(data, device, TrainedMember(out), scratch, progress)


def train_in(folder, model, device, changes=None, rows=None, progress=no_progress, **of_job):
    """Train into folder/model. Give the stage's report, with that of its last member."""
    data, members = make_training_data(folder / "data", model, changes, rows), {}
    for kind in members_of(data.settings):
        job = replace(make_job(folder, kind.name, data, device, progress), **of_job)
        report, members[kind.name] = kind.fit(job), job.out
    return assemble_model(data, members, TrainedModel(folder)) | report


class Countdown:
    """A deadline that passes after so many looks at it, on any machine."""

    def __init__(self, looks):
        self._left = iter([math.inf] * looks)

    def seconds_left(self):
        return next(self._left, -1.0)


def make_step(model, device, *, precision="float32", hidden=8, rows=24, longest=12, adversarial=0):
    """A step on random texts, without dropout, so that equal arguments give equal gradients."""
    generator = np.random.default_rng(0)
    texts = [generator.integers(2, 30, generator.integers(1, longest + 1)) for _ in range(rows)]
    labels = ["a", "b", "c"]
    targets = Targets([[labels[row % 3]] for row in range(rows)], labels, device)
    changes = {f"model.{kind}dropout": 0 for kind in ("", "word_", "embedding_")}
    changes |= {
        "model.hidden": hidden,
        "train.precision": precision,
        "train.adversarial": adversarial,
    }
    settings = quick_settings(model, changes)
    torch.manual_seed(0)
    network = build_network(settings.model, torch.randn(30, 16), [[2], [3, 4], [5]], [0.3] * 3)
    encoded = EncodedTexts.from_lists(texts, device)
    return Step(network.to(device), encoded, targets, settings.train)
