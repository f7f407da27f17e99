"""Recipes: for each task and model, the settings that differ from the defaults in schema.py."""

from lgda_core.models.presets import PRESETS
from lgda_core.settings.schema import MAX_TOKENS_READ, Choices, Recipe, Task

_BOTH_PAPERS: Choices = {
    "model.max_tokens": MAX_TOKENS_READ,
    "model.label_softmax": False,
    "model.word_dropout": 0.0,
    "train.learning_rate": 0.001,
    "train.epochs": 30,
    "train.vector_scale": 0.0,
    "train.patience": 4,
    "train.average": False,
    "train.decision": "plain",
}

_FAST = {"auto.sentence_encoder": "none"}
# A recent encoder of BERT's size, with safetensors weights and an Apache licence.
_BEST = {"encoder.name": "answerdotai/ModernBERT-base"}

RECIPES: dict[tuple[Recipe, Task], Choices] = {
    ("default", "single"): {},
    ("default", "multi"): {},
    ("fast", "single"): _FAST,
    ("fast", "multi"): _FAST,
    ("best", "single"): _BEST,
    ("best", "multi"): _BEST,
    # What the LGDA paper leaves open follows the code of Dual-view, whose set-up it shares.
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
    # Our copy of the MSAPA paper gives no settings but GloVe. The others come mostly from LSAN.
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

_TRANSFORMER = {"train.warm_up": 1000}
_LONG = {"train.max_tokens": 500}

# Where a model's own source differs from the paper that compares it.
_OWN_PAPERS: dict[str, Choices] = {
    "transformer-attention": _TRANSFORMER,
    "lgda-transformer": _TRANSFORMER,
    "darlm": {
        "model.filters": 100,
        "model.dropout": 0.5,
        "model.embedding_dropout": 0.5,
        "train.optimizer": "rmsprop",
        "train.learning_rate": 0.0001,
    },
    "sleec": {"model.label_dim": 100},
    "pfastrexml": {"model.learners": 50},
    "xml-cnn": {
        **_LONG,
        "model.filters": 128,
        "model.hidden": 256,
        "model.dropout": 0.5,
        "model.embedding_dropout": 0.5,
        "train.learning_rate": 0.0005,
        "train.epochs": 50,
        "train.patience": 5,
        "train.optimize": "p_at_1",
    },
    "dxml": {
        "model.hidden": 128,
        "model.label_dim": 100,
        "model.weighted_walks": False,
        "train.optimizer": "sgd",
        "train.learning_rate": 0.03,
        "train.weight_decay": 0.0001,
        "train.batch_size": 8,
        "train.epochs": 70,
    },
    "sgm": {
        **_LONG,
        "model.hidden": 256,
        "model.layers": 2,
        "model.label_dim": 256,
        "model.dropout": 0.5,
        "model.embedding_dropout": 0.0,
        "train.clip": 10.0,
    },
    "attentionxml": {
        **_LONG,
        "model.hidden": 256,
        "model.dropout": 0.5,
        "model.embedding_dropout": 0.2,
        "train.freeze_vectors": True,
        "train.batch_size": 40,
        "train.average": True,
    },
    "exam": {
        **_LONG,
        "model.hidden": 512,
        "model.layers": 2,
        "model.positions": 500,
        "model.embedding_dropout": 0.0,
    },
    "laha": {
        **_LONG,
        "embed.vocabulary": 30_000,
        "model.hidden": 256,
        "model.attention": 256,
        "model.label_dim": 256,
        "model.weighted_walks": False,
        "model.embedding_dropout": 0.0,
        "train.freeze_vectors": True,
        "train.weight_decay": 0.00004,
        "train.epochs": 15,
        "train.optimize": "p_at_3",
    },
    "lsan": {**_LONG, "train.epochs": 10},
}


def recipe_for(recipe: Recipe, task: Task, model: str) -> Choices:
    of_preset = PRESETS[model].settings if model in PRESETS else {}
    of_source = _OWN_PAPERS.get(model, {}) if recipe == "paper" else {}
    return {**RECIPES[recipe, task], **of_preset, **of_source}
