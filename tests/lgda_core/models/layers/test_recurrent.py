import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from lgda_core.models.layers.gru_one_text import run_gru_on_one_text
from lgda_core.models.layers.recurrent import Bidirectional

TORCH_NAMES = {
    "input_weight": "weight_ih_l0",
    "hidden_weight": "weight_hh_l0",
    "input_bias": "bias_ih_l0",
    "hidden_bias": "bias_hh_l0",
}


def packed_reference(layer, inputs, lengths):
    """torch's own layer on packed sequences, with our layer's weights."""
    kind = nn.GRU if layer.cell == "gru" else nn.LSTM
    stock = kind(inputs.shape[-1], layer.hidden_dim, batch_first=True, bidirectional=True)
    weights = {}
    for ours, theirs in TORCH_NAMES.items():
        weights[theirs], weights[f"{theirs}_reverse"] = getattr(layer, ours)
    packed = nn.utils.rnn.pack_padded_sequence(inputs, lengths, True, enforce_sorted=False)
    states, _ = torch.func.functional_call(stock.to(inputs.dtype), weights, (packed,))
    return nn.utils.rnn.pad_packed_sequence(states, True, total_length=inputs.shape[1])[0]


@pytest.mark.parametrize(
    ("cell", "path"), [("gru", "run_hand_written"), ("gru", "run_stock"), ("lstm", "run_stock")]
)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4), spare=st.integers(0, 3))
def test_outputs_and_gradients_equal_those_of_packed_sequences(cell, path, lengths, spare):
    torch.manual_seed(0)
    layer = Bidirectional(cell=cell, input_dim=5, hidden_dim=3)
    inputs = torch.randn(len(lengths), max(lengths) + spare, 5, requires_grad=True)
    mask = torch.arange(inputs.shape[1]) < torch.tensor(lengths)[:, None]
    states = layer.run_stock(inputs, mask)[0] if path == "run_stock" else layer(inputs, mask)
    ours = states * mask.unsqueeze(-1)
    expected = packed_reference(layer, inputs, lengths)
    assert_close(ours, expected)

    weighting, leaves = torch.randn_like(expected), [inputs, *layer.parameters()]
    assert_close(
        torch.autograd.grad(ours, leaves, weighting),
        torch.autograd.grad(expected, leaves, weighting),
    )


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4), words=st.integers(1, 6))
def test_distinct_words_give_the_outputs_and_gradients_of_their_tokens(lengths, words):
    torch.manual_seed(0)
    layer = Bidirectional(cell="gru", input_dim=5, hidden_dim=3)
    vectors = torch.randn(words, 5, requires_grad=True)
    places = torch.randint(words, (len(lengths), max(lengths)))
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ours = layer.run_hand_written(vectors, mask, places) * mask.unsqueeze(-1)
    expected = packed_reference(layer, vectors[places], lengths)
    assert_close(ours, expected)

    weighting, leaves = torch.randn_like(expected), [vectors, *layer.parameters()]
    assert_close(
        torch.autograd.grad(ours, leaves, weighting),
        torch.autograd.grad(expected, leaves, weighting),
    )


@pytest.mark.parametrize(("length", "scale"), [(1, 1), (40, 1), (5, 1_000)])
def test_the_path_for_one_text_equals_torchs_own_layer(length, scale):
    torch.manual_seed(0)
    layer = Bidirectional(cell="gru", input_dim=5, hidden_dim=3)
    inputs = scale * torch.randn(1, length, 5)
    expected = packed_reference(layer, inputs, [length])
    with torch.inference_mode():
        assert_close(run_gru_on_one_text(inputs[0], *layer.parameters()), expected[0])


def test_the_hand_written_path_in_bfloat16_stays_near_float32_over_a_long_text():
    torch.manual_seed(0)
    layer = Bidirectional(cell="gru", input_dim=16, hidden_dim=16)
    inputs, lengths = torch.randn(2, 200, 16), [200, 120]
    mask = torch.arange(200) < torch.tensor(lengths)[:, None]
    expected = packed_reference(layer, inputs, lengths)
    with torch.autocast("cpu", torch.bfloat16):
        ours = layer.run_hand_written(inputs, mask) * mask.unsqueeze(-1)
    assert ours.dtype == torch.bfloat16
    assert (ours - expected).norm() < 0.02 * expected.norm()

    weighting, leaves = torch.randn_like(expected), list(layer.parameters())
    our_gradients = torch.autograd.grad(ours.float(), leaves, weighting)
    true_gradients = torch.autograd.grad(expected, leaves, weighting)
    for gradient, true_gradient in zip(our_gradients, true_gradients, strict=True):
        assert (gradient - true_gradient).norm() < 0.03 * true_gradient.norm()


def test_a_common_words_gradient_is_summed_accurately_in_bfloat16():
    torch.manual_seed(0)
    layer = Bidirectional(cell="gru", input_dim=16, hidden_dim=16)
    vectors, places = torch.randn(2, 16, requires_grad=True), torch.randint(2, (64, 50))
    with torch.autocast("cpu", torch.bfloat16):
        ours = layer.run_hand_written(vectors, places >= 0, places)
    expected = packed_reference(layer, vectors[places], [50] * 64)
    (gradient,), (true,) = (torch.autograd.grad(each.sum(), vectors) for each in (ours, expected))
    assert (gradient - true).norm() < 0.03 * true.norm()


def test_gradients_hold_where_the_backward_pass_takes_the_steps_in_several_blocks():
    torch.manual_seed(0)
    layer = Bidirectional(cell="gru", input_dim=4, hidden_dim=64).double()
    inputs, lengths = torch.randn(32, 70, 4, dtype=torch.double), list(range(39, 71))
    mask = torch.arange(70) < torch.tensor(lengths)[:, None]
    ours = layer.run_hand_written(inputs, mask) * mask.unsqueeze(-1)
    expected = packed_reference(layer, inputs, lengths)
    weighting, leaves = torch.randn_like(expected), list(layer.parameters())
    assert_close(
        torch.autograd.grad(ours, leaves, weighting),
        torch.autograd.grad(expected, leaves, weighting),
    )
