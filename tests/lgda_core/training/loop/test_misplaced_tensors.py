"""The GPU's path without a GPU. The `meta` device stands for it, and every tensor is a fake one.

A fake tensor has no values, but refuses to meet one from another device, as a real one would.
Reading a value fails too, as it would within a CUDA graph. Graph capture itself, bfloat16 and NCCL
need the real thing: see test_cuda.py.
"""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.layers.encoders import Transformer
from lgda_core.models.names import is_sparse
from lgda_core.models.presets import PRESETS
from lgda_core.models.sparse.linear import Linear, TfIdf
from lgda_core.settings.schema import TrainSettings
from lgda_core.training.loop import step as step_module
from lgda_core.training.loop.batches import Targets
from tests.lgda_core.models.tiny import TEXTS, tiny_network

GPU = torch.device("meta")
# The others' shapes depend on their data, so they cannot be faked, and are never CUDA graphs.
GRAPHED = [name for name in PRESETS if not is_sparse(name) and tiny_network(name).can_replay]


@pytest.fixture(autouse=True)
def meta_as_gpu(monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **options: nullcontext())
    monkeypatch.setitem(step_module._BYTES_IN_PASS, GPU.type, 2**30)


def fake_tensors():
    return FakeTensorMode(allow_non_fake_inputs=True)


def train_and_predict(network, adversarial=0.0):
    texts = EncodedTexts.from_lists(TEXTS, GPU)
    targets = Targets([["a"], ["b"], ["c"]], ["a", "b", "c"], GPU)
    settings = TrainSettings(adversarial=adversarial, precision="float32")
    step = step_module.Step(network.to(GPU).train(), texts, targets, settings)
    with fake_tensors():
        step.accumulate_gradients(torch.arange(3, device=GPU), 9)
        logits = network.eval()(texts.pad(torch.arange(3, device=GPU), 9))
    assert (logits.device, logits.shape) == (GPU, (3, 3))
    assert all(weights.grad.device == GPU for weights in network.parameters())


@pytest.mark.parametrize("name", GRAPHED)
def test_a_network_trains_and_predicts_on_one_device(name):
    train_and_predict(tiny_network(name))


@pytest.mark.parametrize("name", ["lgda", "msapa"])
@pytest.mark.parametrize("adversarial", [0.0, 1.0])
def test_so_does_the_default_network_with_every_dropout(name, adversarial):
    network = tiny_network(name, light=True, word_dropout=0.1, embedding_dropout=0.1)
    train_and_predict(network, adversarial)


def test_so_does_the_linear_model_predict():
    tfidf = TfIdf(keys=torch.arange(5), idf=torch.ones(5))
    linear = Linear(tfidf=tfidf, weight=torch.ones(5, 3).half(), bias=torch.ones(3)).to(GPU)
    ids = EncodedTexts.from_lists(TEXTS, GPU).gather(np.arange(3))
    with fake_tensors():
        assert linear(ids).device == GPU


def test_a_misplaced_tensor_fails(monkeypatch):
    positions, cpu = Transformer.positions, torch.device("cpu")
    monkeypatch.setattr(Transformer, "positions", lambda self, n, device: positions(self, n, cpu))
    with pytest.raises(RuntimeError, match="device"):
        train_and_predict(tiny_network("lgda-transformer"))
