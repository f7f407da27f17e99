"""Make a network ready to train: on the corpus's own word vectors, or on a pretrained encoder."""

import math
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file

from lgda_core.labels import count_labels
from lgda_core.models import pretrained
from lgda_core.models.network import Network, build_network, build_on_pretrained
from lgda_core.models.presets import is_calibrated, network_settings
from lgda_core.selection.judge import Judge
from lgda_core.settings.aims import aim_of_training
from lgda_core.settings.schema import MAX_TOKENS_READ, Settings, TrainSettings
from lgda_core.text.vocabulary import Vocabulary
from lgda_core.training.data import Split, TrainingData
from lgda_core.training.examples import EncodedTexts, Targets
from lgda_core.training.hardware import keep_freed_memory, limit_kernel_caches
from lgda_core.training.trainer import Trainer
from lgda_core.training.validation import Validation

_FINE_TUNING_STEPS = 600
_FINE_TUNING_BATCH = 32
# Wider transformers want lower rates: 8e-5 at a width of 384, and 4e-5 at 768.
_RATE_TIMES_WIDTH = 0.03


def prepare_training(
    data: TrainingData, settings: Settings, device: torch.device, scratch: Path
) -> tuple[Trainer, Validation]:
    vocabulary, judge = Vocabulary.load(data.vocabulary), _judge(data, settings)
    _start(settings)
    network = build_network(
        network_settings(settings.model, data.task),
        vectors=_rescale(load_file(data.vectors)["vectors"], settings.train.vector_scale),
        descriptions=[vocabulary.known_ids(words) for words in data.description_words()],
        label_shares=judge.label_shares.tolist(),
    )
    train = data.train.encode(vocabulary, settings.train.max_tokens, scratch, device)
    held_out = data.validation.encode(vocabulary, MAX_TOKENS_READ, scratch, device)
    return _equip(network, train, held_out, data, settings, scratch)


def prepare_fine_tuning(
    data: TrainingData,
    settings: Settings,
    device: torch.device,
    scratch: Path,
    encoder: Path,
    out: Path,
) -> tuple[Trainer, Validation]:
    """Also writes the encoder's configuration and tokenizer into `out`."""
    _start(settings)
    transformer = pretrained.open_published(encoder, out, device)
    pieces = pretrained.Pieces(out / pretrained.TOKENIZER)
    network = build_on_pretrained(
        network_settings(settings.model, data.task),
        transformer,
        descriptions=pieces.describe(data.description_words()),
        label_shares=_judge(data, settings).label_shares.tolist(),
    )

    def encode(split: Split) -> EncodedTexts:
        ids = (pieces.encode(texts.to_pylist()) for texts in split.texts())
        return EncodedTexts.from_pieces(ids, scratch / f"{split.tokens.stem}.ids", device)

    settings = replace(settings, train=_fine_tuning(settings, len(data.train.labels), network.dim))
    return _equip(network, encode(data.train), encode(data.validation), data, settings, scratch)


def _fine_tuning(settings: Settings, rows: int, width: int) -> TrainSettings:
    """The word vectors' rates and regularisers would not suit a transformer."""
    epochs = settings.encoder.epochs
    if epochs == "auto":
        epochs = min(max(math.ceil(_FINE_TUNING_STEPS * _FINE_TUNING_BATCH / rows), 2), 20)
    return replace(
        settings.train,
        epochs=epochs,
        batch_size=_FINE_TUNING_BATCH,
        learning_rate=settings.encoder.learning_rate or _RATE_TIMES_WIDTH / width,
        clip=1.0,
        patience=3,
        validate_every=1000,
        average=False,
        adversarial=0.0,
    )


def _start(settings: Settings) -> None:
    keep_freed_memory()
    limit_kernel_caches()
    torch.manual_seed(settings.train.seed)


def _judge(data: TrainingData, settings: Settings) -> Judge:
    return data.judge(aim_of_training(settings, data.task))


def _equip(
    network: Network,
    train: EncodedTexts,
    held_out: EncodedTexts,
    data: TrainingData,
    settings: Settings,
    scratch: Path,
) -> tuple[Trainer, Validation]:
    calibrated = is_calibrated(settings.model.name)
    tuned = calibrated or settings.train.decision == "tuned"
    validation = Validation(held_out, _judge(data, settings), calibrated=calibrated, tuned=tuned)
    trainer = Trainer(
        network,
        texts=train,
        targets=Targets(data.train.labels, list(count_labels(data.train.labels)), train.device),
        validate=validation,
        task=data.task,
        settings=settings.train,
        checkpoint=scratch / "checkpoint.safetensors",
        by_loss=calibrated,
    )
    return trainer, validation


def _rescale(vectors: torch.Tensor, spread: float) -> torch.Tensor:
    """word2vec's vectors are short and share one direction, which slows the first epochs."""
    if not spread:
        return vectors
    centred = vectors - vectors.mean(dim=0)
    return centred * (spread / centred.std().clamp(min=1e-6))
