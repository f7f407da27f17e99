import torch
from torch.testing import assert_close

from lgda_core.settings.schema import TrainSettings
from lgda_core.training.loop.optimizers import make_optimizer
from tests.lgda_core.models.tiny import tiny_network


def test_adamw_decays_only_the_layers_and_the_epsilon_slows_only_the_word_vectors():
    network = tiny_network("lgda", light=True)
    settings = TrainSettings(optimizer="adamw", weight_decay=0.5, vector_epsilon=0.003)
    optimizer = make_optimizer(network, settings, torch.device("cpu"))
    for group in optimizer.param_groups:
        group["lr"].fill_(0.1)
    vectors, layer = network.embedding.weight, network.head.output.weight
    for weights in (vectors, layer):
        weights.data.fill_(1.0)
        weights.grad = torch.full_like(weights, 0.001)
    optimizer.step()
    # Adam's first step is the rate times gradient / (gradient + epsilon).
    assert_close(vectors.data, torch.full_like(vectors, 1 - 0.1 / 4))
    assert_close(layer.data, torch.full_like(layer, 1 - 0.1 * 0.5 - 0.1))
