"""Load a pretrained encoder from its folder, or say why it does not fit.

transformers is slow to import, so it is imported only where it is used.
"""

import json
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lgda_core.errors import InputError
from lgda_core.models.encoder.modules import read_most_subwords, read_prompt
from lgda_core.models.layers.dropout import Dropout

_ATTENTION_DROPOUTS = ("attention_probs_dropout_prob", "attention_dropout")
_LOCAL_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def load_encoder(folder: Path, device: torch.device) -> tuple[Any, Any]:
    """Give the transformer and its tokenizer."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()  # It would list the weights of the head that we do not use.
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(folder, **_LOCAL_ONLY)
        # Recent encoders do without it, and on a CPU it takes an eighth of a step.
        config.update({name: 0.0 for name in _ATTENTION_DROPOUTS if hasattr(config, name)})
        transformer, loading = AutoModel.from_pretrained(
            folder,
            config=config,
            use_safetensors=True,
            dtype=torch.float32,
            # The fused kernel's backward pass is slow on a CPU in bfloat16.
            attn_implementation="eager" if device.type == "cpu" else None,
            ignore_mismatched_sizes=True,  # They are refused below, by name.
            output_loading_info=True,
            **_LOCAL_ONLY,
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, **_LOCAL_ONLY)
    except Exception as error:  # Each of its readers raises errors of its own.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The encoder in {folder} cannot be loaded: {cause}") from error
    fault = (
        _fault_of_architecture(transformer)
        or _fault_of_weights(loading)
        or _fault_of_tokenizer(tokenizer, transformer)
    )
    if fault:
        raise InputError(f"The encoder in {folder} cannot be used: {fault}")
    for name, module in list(transformer.named_modules()):
        if type(module) is nn.Dropout:
            transformer.set_submodule(name, Dropout(module.p))
    return transformer, tokenizer


def prepare_tokenizer(folder: Path, tokenizer: Any, config: Any, most_subwords: int) -> Any:
    """Give a tokenizer that adds the encoder's prompt, and knows how long a chunk may be."""
    from tokenizers.processors import TemplateProcessing

    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    limits = read_most_subwords(folder), getattr(config, "max_position_embeddings", None)
    backend.enable_truncation(min(most_subwords, tokenizer.model_max_length, *filter(None, limits)))
    if prompt := read_prompt(folder):
        framed = backend.encode(prompt)
        end = len(framed) - framed.special_tokens_mask[::-1].index(0)
        parts = {"opening": slice(end), "closing": slice(end, None)}
        special = [
            {"id": name, "ids": framed.ids[part], "tokens": framed.tokens[part]}
            for name, part in parts.items()
        ]
        backend.post_processor = TemplateProcessing("opening $A closing", special_tokens=special)
    return backend


def rebuild(config_file: Path) -> Any:
    """A transformer of the shape that the file gives, for saved weights to fill."""
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(**json.loads(config_file.read_bytes()))
    return AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)


def has_bert_layers(config: Any) -> bool:
    """Tell whether graph.py can run this architecture in 8 bits."""
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not config.is_decoder
    )


def _fault_of_architecture(transformer: Any) -> str | None:
    config = transformer.config
    if config.is_encoder_decoder or transformer.main_input_name != "input_ids":
        return f"it is a {config.model_type}, which is no encoder of text."
    if getattr(config, "max_position_embeddings", 1) < 1:
        return (
            f"it is a {config.model_type}, which has no fixed positions and pads on the left. "
            "Choose an encoder like BERT."
        )
    return None


def _fault_of_weights(loading: dict[str, Any]) -> str | None:
    names = [*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])]
    # We never use the pooler, and many encoders are published without it.
    if unfilled := sorted(name for name in names if not name.startswith("pooler.")):
        return (
            f"its weights do not match its config.json. {len(unfilled):,} of them are missing or "
            f"of another shape, such as {unfilled[0]}. Save both again from one model."
        )
    return None


def _fault_of_tokenizer(tokenizer: Any, transformer: Any) -> str | None:
    if not hasattr(tokenizer, "backend_tokenizer"):
        return (
            f"it has only a slow tokenizer ({type(tokenizer).__name__}). Choose an encoder that "
            "comes with tokenizer.json."
        )
    if len(tokenizer) <= len(set(tokenizer.all_special_tokens)) + 1:
        return (
            "its tokenizer files are missing, so every word would be unknown. Add them with the "
            "tokenizer's save_pretrained."
        )
    if len(tokenizer) > (rows := transformer.get_input_embeddings().num_embeddings):
        return (
            f"its tokenizer has {len(tokenizer):,} subwords and its weights have {rows:,}. "
            "Save both again from one model."
        )
    return None
