import math
from functools import partial

import pytest
import torch
from torch.testing import assert_close

from lgda_core.errors import InputError
from lgda_core.models.layers.attention import Gate
from lgda_core.models.names import require_fitting_model
from lgda_core.models.networks.pooled import PooledNetwork
from tests.lgda_core.models import literal
from tests.lgda_core.models.tiny import BATCH, DESCRIPTIONS, TEXTS, WORDS, tiny_network

both_papers = pytest.mark.parametrize("name", ["lgda", "msapa"])
with_and_without_softmax = pytest.mark.parametrize("softmax", [False, True])


@both_papers
@with_and_without_softmax
def test_scores_and_gradients_follow_the_equations(name, softmax):
    network, equations = tiny_network(name, label_softmax=softmax), getattr(literal, name)
    ours = network(BATCH)
    expected = torch.stack([equations(network, text, DESCRIPTIONS, softmax) for text in TEXTS])
    assert_close(ours, expected)

    weights = list(network.parameters())
    gradients = torch.autograd.grad(ours.square().sum(), weights)
    assert_close(gradients, torch.autograd.grad(expected.square().sum(), weights))
    assert all(gradient.any() for gradient in gradients)


@both_papers
@with_and_without_softmax
def test_scores_ignore_padding_and_batch(name, softmax):
    network = tiny_network(name, label_softmax=softmax)
    alone = torch.cat([network(torch.tensor([text])) for text in TEXTS])
    assert_close(network(BATCH), alone)
    assert_close(network(BATCH.flip(0)), alone.flip(0))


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


def loss_and_gradients(network, forward, ids):
    torch.manual_seed(1)
    loss = forward(ids).square().sum()
    return [loss, *torch.autograd.grad(loss, list(network.parameters()))]


@both_papers
def test_the_light_network_gives_by_distinct_words_what_the_plain_one_gives(name):
    network = tiny_network(name, light=True, dropout=0.0, embedding_dropout=0.0).train()
    plain = partial(PooledNetwork.forward, network)
    assert_close(*(loss_and_gradients(network, each, BATCH) for each in (network, plain)))


@both_papers
def test_the_light_network_drops_out_on_a_cpu_as_it_does_on_a_gpu(name):
    """The batch has every word, so that both ways draw the same masks."""
    network = tiny_network(name, light=True, embedding_dropout=0.5, word_dropout=0.1).train()
    ids = torch.tensor([[*range(1, WORDS)] * 3, [*range(1, WORDS)] * 2 + [0] * (WORDS - 1)])
    ways = (network, network.forward_by_tokens)
    assert_close(*(loss_and_gradients(network, each, ids) for each in ways))
