import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from lgda_core.errors import InputError
from lgda_core.models.encoder.published import load_encoder
from tests.tiny_encoder import write_encoder

pytestmark = pytest.mark.slow


def remove_tokenizer(folder):
    for file in folder.glob("*token*"):
        file.unlink()


def rename_weights(folder):
    weights = load_file(folder / "model.safetensors")
    save_file(
        {f"other.{name}": each for name, each in weights.items()}, folder / "model.safetensors"
    )


def widen(folder):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"intermediate_size": 48}))


def use_slow_tokenizer(folder):
    remove_tokenizer(folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')


def use_xlnet(folder):
    from transformers import XLNetConfig, XLNetModel

    config = XLNetConfig(vocab_size=99, d_model=8, n_layer=1, n_head=2, d_inner=8)
    XLNetModel(config).save_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (remove_tokenizer, "tokenizer files are missing"),
        (rename_weights, "weights do not match its config.json"),
        (widen, "of another shape, such as encoder.layer.0.intermediate"),
        (use_slow_tokenizer, "only a slow tokenizer"),
        (use_xlnet, "it is a xlnet"),
    ],
)
def test_an_encoder_that_does_not_fit_is_refused_by_cause(tmp_path, spoil, cause):
    spoil(write_encoder(tmp_path))
    with pytest.raises(InputError, match=cause):
        load_encoder(tmp_path, torch.device("cpu"))
