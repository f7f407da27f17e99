"""Fine-tune a pretrained transformer under the papers' attention."""

import math
from dataclasses import replace

from lgda_core.models.encoded_texts import EncodedTexts
from lgda_core.models.layers import pretrained
from lgda_core.models.names import network_settings
from lgda_core.models.networks.build import build_on_pretrained
from lgda_core.settings.schema import Settings, TrainSettings
from lgda_core.stage_reports import MemberReport
from lgda_core.training.job import FitJob
from lgda_core.training.loop.setup import train_network
from lgda_core.training.loop.trainer import Trainer
from lgda_core.training.split import Split

_STEPS, _BATCH_SIZE = 600, 32
# Wider transformers want lower rates: 8e-5 at a width of 384, and 4e-5 at 768.
_RATE_TIMES_WIDTH = 0.03


def fit(job: FitJob) -> MemberReport:
    return train_network(_prepare, job)


def _prepare(job: FitJob) -> Trainer:
    data = job.data
    transformer = pretrained.open_published(
        data.encoders["the encoder"], job.out.folder, job.device
    )
    subwords = pretrained.Subwords(job.out.folder / pretrained.FILES.tokenizer)
    network = build_on_pretrained(
        network_settings(data.settings.model, data.task),
        transformer,
        descriptions=subwords.describe(data.description_words()),
        label_shares=job.holdout().label_shares.tolist(),
    )

    def encode(split: Split) -> EncodedTexts:
        ids = (subwords.encode(texts.to_pylist()) for texts in split.texts())
        return EncodedTexts.from_batches(ids, job.scratch / f"{split.name}.ids", job.device)

    settings = _for_fine_tuning(data.settings, len(data.train.labels), network.dim)
    return Trainer(network, encode(data.train), encode(data.validation), settings, job)


def _for_fine_tuning(settings: Settings, rows: int, width: int) -> TrainSettings:
    """The word vectors' rates and regularisers would not suit a transformer."""
    epochs = settings.encoder.epochs
    if epochs == "auto":
        epochs = min(max(math.ceil(_STEPS * _BATCH_SIZE / rows), 2), 20)
    return replace(
        settings.train,
        epochs=epochs,
        batch_size=_BATCH_SIZE,
        learning_rate=settings.encoder.learning_rate or _RATE_TIMES_WIDTH / width,
        optimizer="adam",
        weight_decay=0.0,
        clip=1.0,
        patience=3,
        validate_every=1000,
        average=False,
        adversarial=0.0,
    )
