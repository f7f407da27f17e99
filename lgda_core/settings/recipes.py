"""Recipes: for each task, the settings that differ from the defaults in schema.py."""

from typing import Any

from lgda_core.settings.schema import Recipe, Task

_BOTH_PAPERS = {
    "model.label_softmax": False,
    "model.word_dropout": 0.0,
    "train.learning_rate": 0.001,
    "train.epochs": 30,
    "train.vector_scale": 0.0,
    "train.patience": 4,
    "train.average": False,
    "train.decision": "plain",
}

_BEST = {"encoder.name": "answerdotai/ModernBERT-base"}

RECIPES: dict[tuple[Recipe, Task], dict[str, Any]] = {
    ("default", "single"): {},
    ("default", "multi"): {},
    ("best", "single"): _BEST,
    ("best", "multi"): _BEST,
    ("paper", "single"): {
        **_BOTH_PAPERS,
        "filter.min_tokens": 16,
        "filter.max_tokens": 800,
        "embed.min_count": 5,
        "embed.epochs": 5,
        "describe.source": "mined",
        "describe.method": "ilf",
        "model.hidden": 256,
        "model.attention": 512,
        "model.dropout": 0.1,
        "model.embedding_dropout": 0.0,
    },
    ("paper", "multi"): {
        **_BOTH_PAPERS,
        "embed.vectors": "glove-wiki-gigaword-300",
        "embed.dim": 300,
        "describe.source": "names",
        "model.hidden": 300,
        "model.attention": 200,
        "model.filters": 200,
        "model.dropout": 0.0,
        "model.embedding_dropout": 0.3,
        "train.batch_size": 64,
    },
}
