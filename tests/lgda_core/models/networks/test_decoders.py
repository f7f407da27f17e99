"""The joint models and SGM, which write sequences."""

import math
from itertools import product

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from lgda_core.models.layers import beam
from lgda_core.models.layers.recurrent import Bidirectional
from lgda_core.models.networks.base import Batch
from lgda_core.models.networks.joint import disagreement
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.training.summaries import encode_pair
from tests.lgda_core.models.tiny import BATCH, LABELLED, WORDS, loss_on, tiny_network


def reached_by(network, term):
    """The names of the weights to which one term of the loss gives a gradient."""
    network.zero_grad()
    network.loss_terms(network.embed(BATCH)[0], LABELLED)[term].backward()
    weights = network.named_parameters()
    return " ".join(name for name, each in weights if each.grad is not None and each.grad.any())


@pytest.mark.parametrize("name", ["max", "max-copy", "dual-view"])
def test_the_decoder_trains_the_encoder_but_has_no_say_in_the_rating(name):
    network = tiny_network(name)
    assert "encoder." in reached_by(network, "writing")
    before = network(BATCH)
    for weights in network.decoder.parameters():
        nn.init.normal_(weights)
    assert torch.equal(network(BATCH), before)


@pytest.mark.parametrize("name", ["hssc", "hssc-copy"])
def test_hsscs_rating_goes_through_the_decoder(name):
    network = tiny_network(name)
    assert "sentiment.attention" in reached_by(network, "rating")
    assert "decoder.recurrence" in reached_by(network, "rating")
    assert "sentiment" not in reached_by(network, "writing")


@pytest.mark.parametrize("name", ["max-copy", "hssc-copy", "dual-view"])
def test_a_copying_decoder_can_write_an_unknown_word_of_its_text(name):
    network, ids = tiny_network(name), torch.tensor([[2, WORDS + 1, 5]])
    source, decoder = network.encode(network.embed(ids)[0], ids), network.decoder
    states, vectors, _ = decoder.follow(torch.tensor([[WORDS + 1]]), source)
    chances = decoder.distribution(states, vectors, decoder.attention.keys(source.states), source)
    assert_close(chances.sum(dim=-1), torch.ones(1, 2))
    assert (chances[0, 0, WORDS:] > 0).tolist() == [False, True, False]


def test_an_unknown_word_has_one_id_in_a_text_and_its_summary():
    text, summary = encode_pair(["a", "zip", "zip"], ["zip", "b", "zap"], Vocabulary(["a", "b"]))
    assert (text, summary) == ([2, 5, 5], [5, 3, 1])


def test_dual_views_disagreement_is_a_kl_divergence_that_teaches_both_heads():
    review, summary = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.9, 0.1]]).log()
    assert disagreement(review, review) == 0
    assert disagreement(review, summary) == pytest.approx(0.9 * math.log(1.8) + 0.1 * math.log(0.2))
    network = tiny_network("dual-view")
    assert "heads.0" in reached_by(network, "disagreement")
    assert "heads.1" in reached_by(network, "disagreement")
    terms = network.loss_terms(network.embed(BATCH)[0], LABELLED)
    assert_close(loss_on(network), 0.7 * terms["writing"] + 0.1 * sum(terms.values()))


def test_a_wide_beam_finds_the_likeliest_of_all_sequences(monkeypatch):
    monkeypatch.setattr(beam, "BEAMS", 27)
    torch.manual_seed(1)
    # (text, symbol before, symbol). 0 starts and ends, and is unlikely at first.
    tables = (2 * torch.randn(8, 3, 3) - torch.tensor([1.0, 0, 0])).log_softmax(dim=-1)

    def advance(symbols, state):
        return tables[state[..., 0], nn.functional.pad(symbols, (1, 0))[..., -1]], state

    def chance(table, sequence):
        spoken = sequence[: sequence.index(0) + 1] if 0 in sequence else sequence
        return sum(
            table[before, after] for before, after in zip([0, *spoken], spoken, strict=False)
        )

    found = beam.beam_search(advance, torch.arange(8)[:, None], end=0, most_steps=3).tolist()
    for table, ours in zip(tables, found, strict=True):
        assert chance(table, ours) == max(
            chance(table, each) for each in product(range(3), repeat=3)
        )


@pytest.mark.parametrize("beams", [1, 5])
def test_sgm_writes_no_label_twice_and_scores_labels_by_their_place(monkeypatch, beams):
    monkeypatch.setattr(beam, "BEAMS", beams)
    network = tiny_network("sgm", layers=2)
    with torch.no_grad():
        network.output.bias[:] = torch.tensor([-50.0, 100, 200, 50])
    scores = 2 * network(BATCH).sigmoid()
    assert_close(scores, torch.tensor([[0, 1.5, 2.0]] * 3), atol=1e-4, rtol=0)


def test_sgm_learns_the_commonest_label_first_and_then_the_end():
    network = tiny_network("sgm")
    network.by_frequency = torch.tensor([2, 0, 1])
    fed = []
    network.symbols.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0].tolist()))
    nn.init.zeros_(network.output.weight)
    nn.init.zeros_(network.output.bias)
    loss = loss_on(network, Batch(BATCH, torch.tensor([[1.0, 1, 1], [0, 0, 0], [1, 0, 1]])))
    assert fed == [[[3, 2, 0, 1], [3, 3, 3, 3], [3, 2, 0, 3]]]
    assert loss.item() == pytest.approx((4 + 1 + 3) * math.log(4))


def test_an_lstms_final_cells_are_those_at_the_texts_own_ends():
    layer, inputs = Bidirectional(cell="lstm", input_dim=6, hidden_dim=4), torch.randn(3, 9, 6)
    padded = layer.run_stock(inputs, BATCH != 0)[2].transpose(0, 1)
    alone = layer.run_stock(inputs[2:, :3], torch.ones(1, 3, dtype=torch.bool))[2].transpose(0, 1)
    assert_close(padded[2:], alone)
