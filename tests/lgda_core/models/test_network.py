import math

import pytest
import torch
from torch.testing import assert_close

from lgda_core.errors import InputError
from lgda_core.models.attention import Gate
from lgda_core.models.network import build_network
from lgda_core.models.presets import PRESETS, require_fitting_model
from lgda_core.settings.schema import ModelSettings
from tests.lgda_core.models import literal

DESCRIPTIONS = [[2, 3, 4], [5], [6, 2]]
TEXTS = [[2, 7, 1, 9, 4, 4, 8], [5], [3, 6, 9]]
BATCH = torch.tensor([text + [0] * (9 - len(text)) for text in TEXTS])


def tiny_network(name, softmax=True):
    torch.manual_seed(0)
    settings = ModelSettings(name=name, hidden=4, attention=5, filters=3, label_softmax=softmax)
    return build_network(settings, torch.randn(10, 6), DESCRIPTIONS, [0.5, 0.25, 0.1]).eval()


every_preset = pytest.mark.parametrize("name", sorted(PRESETS))
with_and_without_softmax = pytest.mark.parametrize("softmax", [False, True])


@every_preset
@with_and_without_softmax
def test_scores_and_gradients_follow_the_equations(name, softmax):
    network, equations = tiny_network(name, softmax), getattr(literal, name)
    ours = network(BATCH)
    expected = torch.stack([equations(network, text, DESCRIPTIONS, softmax) for text in TEXTS])
    assert_close(ours, expected)

    weights = list(network.parameters())
    gradients = torch.autograd.grad(ours.square().sum(), weights)
    assert_close(gradients, torch.autograd.grad(expected.square().sum(), weights))
    assert all(gradient.any() for gradient in gradients)


@every_preset
@with_and_without_softmax
def test_scores_ignore_padding_and_batch(name, softmax):
    network = tiny_network(name, softmax)
    alone = torch.cat([network(torch.tensor([text])) for text in TEXTS])
    assert_close(network(BATCH), alone)
    assert_close(network(BATCH.flip(0)), alone.flip(0))


@every_preset
def test_bfloat16_stays_near_float32_and_has_gradients(name):
    network = tiny_network(name)
    with torch.autocast("cpu", torch.bfloat16):
        narrow = network(BATCH)
    assert_close(narrow.float(), network(BATCH), atol=0.03, rtol=0)
    narrow.sum().backward()
    assert all(weights.grad.isfinite().all() for weights in network.parameters())


def test_the_gate_keeps_its_ratio_where_both_sigmoids_underflow():
    gate = Gate(dim=1)
    torch.nn.init.ones_(gate.first_score.weight)
    torch.nn.init.ones_(gate.second_score.weight)
    share = math.e / (math.e + 1)  # exp(-200) against exp(-201)
    mixed = gate(torch.tensor([[[-200.0]]]), torch.tensor([[[-201.0]]]))
    assert mixed.item() == pytest.approx(-200 * share - 201 * (1 - share))


def test_msapa_starts_each_bias_at_the_log_odds_of_its_label():
    expected = torch.tensor([0.0, math.log(1 / 3), math.log(1 / 9)])
    assert_close(tiny_network("msapa").head.bias.detach(), expected)


def test_a_model_for_the_other_task_is_refused_with_those_that_fit():
    with pytest.raises(InputError, match="Models that fit: auto, linear, msapa"):
        require_fitting_model("lgda", "multi")
