"""Read what an encoder's authors say about using it, in the files of sentence-transformers."""

import json
import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from lgda_core.errors import InputError
from lgda_core.models.encoder.record import EncoderRecord
from lgda_core.vectors.encoders import MODEL_CARD, encoder_digest, recognise_encoder

# Older files have a switch for each pooling, and newer ones name it.
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU")


def read_record(folder: Path) -> EncoderRecord:
    """An encoder without modules.json is pooled by its mean."""
    pooling, dense_layers = "mean", []
    for kind, own in _modules(folder):
        config = _read(own / "config.json")
        if kind == "Pooling":
            pooling = _pooling_of(config, folder)
        elif kind == "Dense":
            activation = config.get("activation_function", "Tanh").rpartition(".")[2]
            if activation not in _ACTIVATIONS or not (own / "model.safetensors").is_file():
                raise _unusable(folder, f"its {own.name} needs safetensors and a plain activation")
            sizes = {name: config[name] for name in ("in_features", "out_features", "bias")}
            dense_layers.append(sizes | {"activation": activation})
        elif kind not in ("Transformer", "Normalize"):
            raise _unusable(folder, f"it has a module of the kind {kind!r:.40}")
    return EncoderRecord(*_origin(folder), encoder_digest(folder), pooling, dense_layers)


def read_dense_weights(folder: Path) -> list[dict[str, Tensor]]:
    files = [own / "model.safetensors" for kind, own in _modules(folder) if kind == "Dense"]
    return [
        {name.removeprefix("linear."): weights for name, weights in load_file(file).items()}
        for file in files
    ]


def read_prompt(folder: Path) -> str:
    if known := recognise_encoder(folder):
        return known.prompt
    config = _read(folder / "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in config.get("prompts", {}).items()}
    default = (config.get("default_prompt_name") or "").lower()
    return prompts.get("classification") or prompts.get(default, "")


def read_most_subwords(folder: Path) -> int | None:
    return _read(folder / "sentence_bert_config.json").get("max_seq_length")


def _modules(folder: Path) -> list[tuple[str, Path]]:
    listed = _read(folder / "modules.json")
    return [(each["type"].rpartition(".")[2], folder / each["path"]) for each in listed]


def _pooling_of(config: dict[str, Any], folder: Path) -> str:
    prefix = "pooling_mode_"
    switches = [name.removeprefix(prefix) for name in config if prefix in name and config[name]]
    modes = config.get("pooling_mode") or [_POOLINGS.get(name, name) for name in switches]
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS.values():
        raise _unusable(folder, f"it is pooled by {mode!r:.60}, and we know mean, cls and max")
    if not config.get("include_prompt", True) and read_prompt(folder):
        raise _unusable(folder, "its pooling leaves out the prompt")
    return mode


def _origin(folder: Path) -> tuple[str, str, str]:
    """Give the name, the revision and the licence, as far as they can be told."""
    if known := recognise_encoder(folder):
        return known.name, known.revision, known.licence
    card = folder / MODEL_CARD
    text = card.read_text(encoding="utf-8", errors="replace") if card.is_file() else ""
    licence = found[1] if (found := re.search(r"(?m)^license: *(\S+)", text)) else ""
    if folder.parent.name == "snapshots":  # As in models--OWNER--NAME/snapshots/REVISION.
        return "/".join(folder.parents[1].name.split("--")[1:]), folder.name, licence
    return folder.name, "", licence


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"The encoder's file {file} is not JSON: {error}.") from None


def _unusable(folder: Path, cause: str) -> InputError:
    return InputError(f"The encoder in {folder} cannot be used: {cause}. Choose another.")
