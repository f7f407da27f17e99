"""The papers' models, each as a row of layers. No torch here, so that `lgda models` is instant."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lgda_core.settings.schema import MAX_TOKENS_READ, Choices, Task

# `pooled` is encoders, pooling layers and a head; `joint` adds a decoder of summaries to those.
Kind = Literal["pooled", "joint", "darlm", "sgm", "dxml", "sleec", "pfastrexml"]
Encoder = Literal[
    "none",
    "gru",
    "bigru",
    "bilstm",
    "primed_bilstm",
    "residual_bigru",
    "residual_bilstm",
    "convolutions",
    "transformer",
]
Pooling = Literal[
    "dual",
    "self",
    "label",
    "glimpse",
    "max",
    "chunks",
    "label_wise",
    "word_matches",
    "graph_dual",
    "frozen_dual",
]


@dataclass(frozen=True)
class Preset:
    task: Task
    paper: Literal["LGDA", "MSAPA"]
    role: Literal["model", "baseline", "ablation"]
    kind: Kind = "pooled"
    # Each encoder gets a pooling layer of its own.
    encoders: tuple[Encoder, ...] = ()
    pooling: Pooling = "dual"
    # How two attentions, or two encoders' summaries, become one.
    join: Literal["gate", "halves", "concatenation"] = "gate"
    head: Literal["pooled", "per_label", "shared", "mean"] = "pooled"
    rectified_queries: bool = False
    # Of a joint model: what its decoder gives the classifier, and whether it can copy words.
    view: Literal["none", "states", "second"] = "none"
    copies: bool = False
    # Defaults under every recipe.
    settings: Choices = field(default_factory=dict)
    # Settings that make the model what it is, and so overrule the user's.
    defined_by: Choices = field(default_factory=dict)


def _single(kind: Kind = "pooled", **layers: Any) -> Preset:
    return Preset("single", "LGDA", "baseline", kind, **layers)


def _multi(kind: Kind = "pooled", **layers: Any) -> Preset:
    return Preset("multi", "MSAPA", "baseline", kind, **layers)


def _ablate(model: Preset, **changes: Any) -> Preset:
    return replace(model, role="ablation", **changes)


_LGDA = Preset("single", "LGDA", "model", encoders=("residual_bigru",), rectified_queries=True)
_MSAPA = Preset("multi", "MSAPA", "model", encoders=("bilstm", "convolutions"), head="per_label")
_MAX = _single("joint", encoders=("bigru",), pooling="max")
_TWO_LAYERS = {"model.layers": 2}
# Its time and memory grow with the square of a text's length.
_TRANSFORMER = {**_TWO_LAYERS, "train.learning_rate": 0.001, "model.max_tokens": MAX_TOKENS_READ}

PRESETS: Mapping[str, Preset] = {
    "lgda": _LGDA,
    "bigru-attention": _single(encoders=("bigru",), pooling="glimpse"),
    "bilstm-attention": _single(encoders=("bilstm",), pooling="glimpse"),
    "transformer-attention": _single(
        encoders=("transformer",), pooling="glimpse", settings=_TRANSFORMER
    ),
    "darlm": _single("darlm"),
    "max": _MAX,
    "max-copy": replace(_MAX, copies=True),
    "hssc": replace(_MAX, view="states"),
    "hssc-copy": replace(_MAX, view="states", copies=True),
    "dual-view": _single(
        "joint", encoders=("residual_bigru",), pooling="glimpse", view="second", copies=True
    ),
    "lgda-no-label-attention": _ablate(_LGDA, pooling="self"),
    "lgda-no-self-attention": _ablate(_LGDA, pooling="label"),
    "lgda-concatenation": _ablate(_LGDA, join="concatenation"),
    "lgda-tfidf": _ablate(_LGDA, defined_by={"describe.method": "tfidf"}),
    "lgda-bilstm": _ablate(_LGDA, encoders=("residual_bilstm",)),
    "lgda-transformer": _ablate(_LGDA, encoders=("transformer",), settings=_TRANSFORMER),
    "msapa": _MSAPA,
    "sleec": _multi("sleec"),
    "pfastrexml": _multi("pfastrexml"),
    "xml-cnn": _multi(encoders=("none",), pooling="chunks"),
    "dxml": _multi("dxml"),
    "sgm": _multi("sgm"),
    "attentionxml": _multi(encoders=("primed_bilstm",), pooling="label_wise", head="shared"),
    "exam": _multi(encoders=("gru",), pooling="word_matches", head="shared"),
    "laha": _multi(encoders=("bilstm",), pooling="graph_dual", head="shared"),
    "lsan": _multi(encoders=("bilstm",), pooling="frozen_dual", head="mean"),
    "msapa-no-local": _ablate(_MSAPA, encoders=("bilstm",)),
    "msapa-no-global": _ablate(_MSAPA, encoders=("convolutions",)),
    "msapa-no-label-attention": _ablate(_MSAPA, pooling="self"),
    "msapa-no-self-attention": _ablate(_MSAPA, pooling="label"),
    "msapa-fixed-gates": _ablate(_MSAPA, join="halves"),
}
