"""Load a pretrained encoder from its folder, or say why it does not fit."""

from pathlib import Path
from typing import Any

import torch

from lgda_core.errors import InputError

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
    return transformer, tokenizer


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
