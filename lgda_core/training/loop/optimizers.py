"""A network's optimiser, which treats its embedding apart from its other layers."""

from itertools import groupby

import torch
from torch import optim

from lgda_core.models.networks.base import Network
from lgda_core.settings.schema import TrainSettings

# The layers on top of a pretrained transformer get this multiple of its learning rate.
_NEW_LAYERS_RATE_SCALE = 10


def make_optimizer(
    network: Network, settings: TrainSettings, device: torch.device
) -> optim.Optimizer:
    """Each group's rate is a tensor, so that a captured CUDA graph sees it change."""
    groups = []
    by_part = groupby(network.named_parameters(), lambda pair: pair[0].startswith("embedding."))
    for is_embedding, named in by_part:
        group: dict[str, object] = {"params": [weights for _, weights in named], "rate_scale": 1}
        if network.is_pretrained and not is_embedding:
            group["rate_scale"] = _NEW_LAYERS_RATE_SCALE
        elif is_embedding and not network.is_pretrained:
            group |= _of_word_vectors(settings)
        groups.append(group | {"lr": torch.zeros((), device=device)})

    decay, is_cuda = settings.weight_decay, device.type == "cuda"
    match settings.optimizer:
        case "adam":
            return optim.Adam(groups, weight_decay=decay, fused=True, capturable=is_cuda)
        case "adamw":
            return optim.AdamW(groups, weight_decay=decay, fused=True, capturable=is_cuda)
        case "rmsprop":
            return optim.RMSprop(groups, weight_decay=decay, capturable=is_cuda)
        case "sgd":
            return optim.SGD(groups, momentum=0.9, weight_decay=decay, fused=True)


def _of_word_vectors(settings: TrainSettings) -> dict[str, float]:
    # Adam moves a word that it meets once as far as a common one, so the network memorises its
    # texts by their rare words. An epsilon above those words' gradients stops that.
    options = {"eps": settings.vector_epsilon}
    if settings.optimizer == "adamw":
        options["weight_decay"] = 0.0  # It would shrink a rare word's vector to nothing.
    return options
