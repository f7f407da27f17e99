"""The 8-bit graph, its cache and the chunks, against transformers' own float arithmetic."""

import json
import sqlite3

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.nn import functional

from lgda_core.errors import InputError
from lgda_core.models.encoder.states import ZERO_POINT, StateCache
from lgda_core.settings.schema import EncoderSettings
from lgda_core.text.vocabulary import FIRST_WORD
from lgda_core.training.encoder.opened import OpenedEncoder
from lgda_core.vectors.kept_states import keeping_states
from tests.corpus import FILLER
from tests.tiny_encoder import write_encoder

pytestmark = pytest.mark.slow

TEXTS = ["the box was superb", "it was an awful", "okay", "the box was lovely and cheap"]


def open_encoder(folder, **changes):
    return OpenedEncoder(folder, EncoderSettings(**changes), torch.device("cpu"), folder)


def chunks_of(encoder, texts):
    return list(map(np.array, encoder.subwords.encode(texts)))


@torch.no_grad()
def float_states(encoder, ids):
    return encoder.transformer(torch.tensor(ids)[None] - FIRST_WORD).last_hidden_state[0]


@pytest.fixture(scope="module", params=["bert", "roberta"])
def encoder(request, tmp_path_factory):
    folder = write_encoder(tmp_path_factory.mktemp("encoder"), request.param, layers=4)
    opened = open_encoder(folder, chunks=3)
    with torch.no_grad():  # A new transformer's layers hardly change their input.
        for name, weights in opened.transformer.encoder.named_parameters():
            weights.mul_(1 if "LayerNorm" in name else 8)
    return opened


def test_eight_bits_give_nearly_the_float_states(encoder):
    chunks = chunks_of(encoder, TEXTS)
    for ids, states in zip(chunks, encoder.frozen_layers(chunks), strict=True):
        ours = (states["values"] - float(ZERO_POINT)) * states["scale"]
        assert np.linalg.norm(ours - float_states(encoder, ids).numpy()) < 0.1 * np.linalg.norm(
            ours
        )


def test_a_texts_states_do_not_depend_on_its_batch(encoder):
    chunks = chunks_of(encoder, TEXTS * 3)
    for ids, together in zip(chunks, encoder.frozen_layers(chunks), strict=True):
        assert encoder.frozen_layers([ids])[0].tobytes() == together.tobytes()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(words=st.integers(0, 400))
def test_chunks_are_bounded_and_reach_from_the_first_word_to_the_last(encoder, words):
    text = " ".join(FILLER[number % len(FILLER)] for number in range(words))
    (ids,), width = encoder.subwords.encode([text]), encoder.subwords.width
    spans = [span for span in encoder.subwords.spans(text) if span != (0, 0)]
    assert len(spans) == min(words, 3 * (width - 2)) == len(set(spans))
    assert set(ids[::width]) == {ids[0]}  # Every chunk opens with the special token.
    if words:
        assert spans[0][0] == 0
        assert len(text) - spans[-1][1] < 12  # Rounding may leave out the very last word.


def test_a_text_is_encoded_once_and_a_damaged_entry_again(encoder, tmp_path):
    read = []

    def reader(chunks):
        read.extend(chunks)
        return encoder.frozen_layers(chunks)

    chunks, file = chunks_of(encoder, TEXTS), tmp_path / "states.sqlite"
    first = StateCache(reader, 32, file)(chunks[:3] * 2)
    assert StateCache(reader, 32, file)(chunks)[0].tobytes() == first[0].tobytes()
    assert len(read) == 4
    with sqlite3.connect(file) as database:
        database.execute("UPDATE chunks SET states = zeroblob(length(states)) WHERE rowid = 1")
    assert StateCache(reader, 32, file)(chunks)[0].tobytes() == first[0].tobytes()
    assert len(read) == 5
    file.write_bytes(b"no database" * 99)
    with keeping_states(tmp_path, most_bytes=0):
        full = StateCache(reader, 32, file)
        full(chunks), full(chunks)
    assert len(read) == 13


def write_modules(folder, pooling, dense=None):
    modules = {"": "Transformer", "1_Pooling": "Pooling"} | ({"2_Dense": "Dense"} if dense else {})
    listed = [{"path": path, "type": f"models.{kind}"} for path, kind in modules.items()]
    files = {"modules.json": listed, "1_Pooling/config.json": pooling}
    files["config_sentence_transformers.json"] = {"prompts": {"Classification": "the box "}}
    if dense:
        sizes = {"in_features": 32, "out_features": 8, "bias": True}
        files["2_Dense/config.json"] = sizes | {"activation_function": "torch.nn.Tanh"}
    for name, contents in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(contents))
    if dense:
        save_file(dense, folder / "2_Dense/model.safetensors")


def test_an_encoder_is_prompted_pooled_and_projected_as_its_authors_say(tmp_path):
    dense = {"linear.weight": torch.randn(8, 32) / 6, "linear.bias": torch.randn(8)}
    plain = open_encoder(write_encoder(tmp_path))
    write_modules(
        tmp_path, {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": False}, dense
    )
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    encoder = open_encoder(tmp_path, tuning="all")
    (prompted,) = plain.subwords.encode(["the box was superb"])
    assert encoder.subwords.encode(["was superb"]) == [prompted]
    assert (encoder.record.name, encoder.record.licence) == (tmp_path.name, "mit")

    projected = functional.linear(float_states(plain, prompted)[0], *dense.values()).tanh()
    centred = functional.normalize(projected, dim=0) - encoder._plain_network.pooling.centre
    ours = encoder.frozen_vectors(["was superb"])[0]
    torch.testing.assert_close(ours, functional.normalize(centred, dim=0), atol=1e-3, rtol=0)


def test_a_pooling_that_we_lack_is_refused_by_name(tmp_path):
    write_modules(write_encoder(tmp_path), {"pooling_mode": "lasttoken"})
    with pytest.raises(InputError, match="pooled by 'lasttoken'"):
        open_encoder(tmp_path)
