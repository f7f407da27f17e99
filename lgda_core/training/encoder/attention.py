"""Train the papers' attention on an encoder's states, and with it any layers that are tuned."""

import math
from dataclasses import replace

import numpy as np
import torch

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.encoder.network import EncoderNetwork
from lgda_core.settings.schema import EncoderSettings, TrainSettings
from lgda_core.stage_reports import MemberReport
from lgda_core.text.vocabulary import PADDING
from lgda_core.training.job import FitJob
from lgda_core.training.loop.setup import run_trainer
from lgda_core.training.loop.trainer import Trainer

_STEPS, _BATCH_SIZE = 600, 32
# Wider transformers want lower rates, and so do lower layers. The new layers get ten times these.
_RATE_TIMES_WIDTH = {"none": 0.04, "top": 0.06, "all": 0.03}
_TEXTS_FOR_SPREAD = 100


def train_attention(
    network: EncoderNetwork,
    texts: tuple[EncodedTexts, EncodedTexts],
    settings: EncoderSettings,
    job: FitJob,
) -> MemberReport:
    """`texts` are of the training rows and of the validation rows. The best weights are kept."""

    def prepare(job: FitJob) -> Trainer:
        own = _for_fine_tuning(job.data.settings.train, settings, len(texts[0]), network.dim)
        return Trainer(network, *texts, own, job)

    trainer, report = run_trainer(prepare, job)
    network.load_state_dict(trainer.best_network.state_dict())
    return report


@torch.no_grad()
def measure_spread(network: EncoderNetwork, texts: EncodedTexts) -> None:
    """Set the network's standardisation from some of these texts."""
    states = []
    for row in range(0, len(texts), 1 + len(texts) // _TEXTS_FOR_SPREAD):
        ids = texts.gather(np.array([row]))
        states.append(network.embed(ids)[0][ids != PADDING])
    spread, centre = torch.std_mean(torch.cat(states), dim=0)
    network.encoders[0].load_state_dict({"centre": centre, "spread": spread.clamp(min=1e-3)})


def _for_fine_tuning(
    train: TrainSettings, encoder: EncoderSettings, rows: int, width: int
) -> TrainSettings:
    """The word vectors' rates and regularisers would not suit a transformer."""
    epochs = encoder.epochs
    if epochs == "auto":
        epochs = min(max(math.ceil(_STEPS * _BATCH_SIZE / rows), 2), 20)
    return replace(
        train,
        epochs=epochs,
        batch_size=_BATCH_SIZE,
        learning_rate=encoder.learning_rate or _RATE_TIMES_WIDTH[encoder.tuning] / width,
        optimizer="adam",
        weight_decay=0.0,
        clip=1.0,
        patience=3,
        validate_every=1000,
        average=False,
        adversarial=0.0,
    )
